package ansible

import (
	"cmp"
	"os"
)

// SetEnvironment lays variables over the server's environment, so that tests can run in parallel.
func (r *Runner) SetEnvironment(variables map[string]string) {
	r.getenv = func(name string) string { return cmp.Or(variables[name], os.Getenv(name)) }
}
