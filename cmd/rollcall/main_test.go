package main

import (
	"os"
	"path/filepath"
	"testing"

	"rollcall/domain/driver/ansible"
)

// TestMain lets a link named rollcall to the test binary stand in for the program, which spares building it.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "rollcall" {
		main()
	}
	ansible.Supervise()
	os.Exit(m.Run())
}
