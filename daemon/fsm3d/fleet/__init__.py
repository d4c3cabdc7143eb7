"""`fsm3d fleet`: one subscriber that shows every box on a page, and passes alerts on to people."""
