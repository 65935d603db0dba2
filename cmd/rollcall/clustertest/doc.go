// Package clustertest applies the mcm downloads to a real Kubernetes API server. Its tests
// have the build tag vms, and need what ".ci/install cluster" installs.
package clustertest
