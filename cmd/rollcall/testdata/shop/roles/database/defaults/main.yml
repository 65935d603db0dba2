max_connections: 100
buffer_size: 128
