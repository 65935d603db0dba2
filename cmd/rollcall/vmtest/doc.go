// Package vmtest drives pools on a real libvirtd through the API. Its tests with the tag vms boot real guests; make vms runs those.
package vmtest
