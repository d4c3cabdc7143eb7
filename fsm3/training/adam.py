"""Adam without the bookkeeping of `torch.optim.Adam`, which shows on networks this small."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

_FUSED = torch.__version__ >= "2.4"  # Earlier releases have the fused kernel only for CUDA.


class Adam:
    """torch's own kernel and default settings."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        self._parameters = [parameter for parameter in parameters if parameter.requires_grad]
        assert all(each.is_contiguous() for each in self._parameters), "the fused kernel ignores strides"
        self._learning_rate = learning_rate
        self._means = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._steps = [torch.zeros((), device=each.device if _FUSED else "cpu") for each in self._parameters]
        self.state = [*self._means, *self._squares, *self._steps]
        """To resume, copy saved values into these tensors."""

    def step(self, loss: Tensor) -> None:
        """Move the parameters down the gradient of `loss`."""
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        with torch.no_grad():
            adam(
                self._parameters,
                [gradient.contiguous() for gradient in gradients],
                self._means,
                self._squares,
                [],
                self._steps,
                fused=_FUSED,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self._learning_rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )
