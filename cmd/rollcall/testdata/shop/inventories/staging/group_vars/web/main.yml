release: r1
http_port: 8080
