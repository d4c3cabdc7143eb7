// Eclipse Tahu's own codec. Reads a JSON list of payloads in hex, and prints them decoded.
// With an argument, it prints that JSON payload encoded, in hex.
const codec = require("sparkplug-payload").get("spBv1.0");

function plain(_, value) {
  return value && typeof value.toNumber === "function" ? value.toNumber() : value;
}

if (process.argv[2]) {
  console.log(Buffer.from(codec.encodePayload(JSON.parse(process.argv[2]))).toString("hex"));
} else {
  const payloads = JSON.parse(require("fs").readFileSync(0));
  console.log(JSON.stringify(payloads.map((hex) => codec.decodePayload(Buffer.from(hex, "hex"))), plain));
}
