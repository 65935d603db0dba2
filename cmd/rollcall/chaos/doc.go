// Package chaos tests the built binary while it is killed, stalled and starved
// of disk. make test runs a short form, and make chaos the long one.
package chaos
