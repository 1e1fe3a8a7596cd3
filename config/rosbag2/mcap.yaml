# How rosbag2_py writes a rollout. It cannot be flushed: a kill loses the open chunk, and at most one
# more whose end is still in the C library's buffer. A rollout fills a chunk in under 0.3 s.
chunkSize: 65536
compression: Zstd
compressionLevel: Fast
