// Usage: node decode.js FILE.mcap
// Decodes every message as Foxglove does, and prints each topic's type, count and last message.
import { readFile } from "node:fs/promises";
import rosmsg from "@foxglove/rosmsg";
import serialization from "@foxglove/rosmsg2-serialization";
import zstd from "@foxglove/wasm-zstd";
import { McapIndexedReader } from "@mcap/core";

const file = await readFile(process.argv[2]);
await zstd.isLoaded;
const bag = await McapIndexedReader.Initialize({
  readable: {
    size: async () => BigInt(file.length),
    read: async (offset, size) => file.subarray(Number(offset), Number(offset + size)),
  },
  decompressHandlers: { zstd: (data, size) => zstd.decompress(data, Number(size)) },
});

const readers = new Map();
const topics = {};
for (const { id, topic, schemaId, messageEncoding } of bag.channelsById.values()) {
  const { name, encoding, data } = bag.schemasById.get(schemaId);
  if (encoding !== "ros2msg" || messageEncoding !== "cdr") {
    throw new Error(`${topic} is ${messageEncoding} with a definition in ${encoding}`);
  }
  const definitions = rosmsg.parse(new TextDecoder().decode(data), { ros2: true });
  readers.set(id, new serialization.MessageReader(definitions));
  topics[topic] = { type: name, count: 0 };
}
for await (const { channelId, data } of bag.readMessages()) {
  const entry = topics[bag.channelsById.get(channelId).topic];
  entry.last = readers.get(channelId).readMessage(data);
  entry.count += 1;
}
const brief = (_, value) => (ArrayBuffer.isView(value) ? { length: value.length } : value);
console.log(JSON.stringify(topics, brief));
