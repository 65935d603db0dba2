package demo

import (
	"errors"
	"os"
	"path/filepath"
)

// startProxy starts a host of the node set proxy, and returns its port. A new one has
// been configured before Rollcall knew it, and someone may have let root sign in since.
func (d *Demo) startProxy(name, permitRootLogin string, isNew bool) (int, error) {
	host, err := d.hosts.Add(name)
	if err != nil {
		return 0, err
	}
	for file, content := range map[string]string{
		"etc/nginx/nginx.conf": "worker_processes 4;\nserver_name " + name + ".shop.example.test;\n",
		"etc/ssh/sshd_config":  "PermitRootLogin " + permitRootLogin + "\n",
	} {
		if path := filepath.Join(host.Folder, file); isNew {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return host.Port, err
}
