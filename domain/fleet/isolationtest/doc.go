// Package isolationtest tests that one bad thing stops only itself. It runs the service on a real
// database and real Git, with outside systems that hang for as long as a test likes.
package isolationtest
