// Package compat tests that what the last release offered is still there: its Go names, its API, its
// routes, its document fields, and its commands and flags. The files in testdata describe commit 8b59e0b.
//
// Renew them only at a release, in a checkout of it, and name its commit above:
//
//	go test ./cmd/rollcall/compat -renew
package compat
