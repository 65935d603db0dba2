package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"rollcall/domain/secret"
)

func TestDoctorGivesARemedyForEachFault(t *testing.T) {
	s := newSession(t)
	doctor := func(data, database string, status int, lines ...string) {
		t.Helper()
		var said bytes.Buffer
		args := []string{"doctor", "--data", data, "--database", database}
		if status == 0 {
			args = append(args, "--no-sandbox") // which not every machine allows
		}
		if got := run(t.Context(), args, nil, &said, &said); got != status {
			t.Errorf("exited with %d, want %d:\n%s", got, status, &said)
		}
		for _, line := range lines {
			if !regexp.MustCompile(`(?m)^` + line).Match(said.Bytes()) {
				t.Errorf("no line is %s:\n%s", line, &said)
			}
		}
	}
	t.Setenv("ROLLCALL_KEY", s.Config.Key)
	doctor(s.Config.Data, s.Config.Database, 0, `ok +Ansible +ansible-playbook \[core`, `ok +SSH +OpenSSH`, `ok +Git`, `warning +Sandbox`, `ok +Database .*the key opens it`)

	s.write("bin/git", "#!/bin/sh\necho git version 2.20.1\n", "bin/ansible-playbook", "#!/bin/sh\necho No module named ansible; exit 1\n", "broken/rollcall.db", "This is no database, however long one looks at it.")
	for _, program := range []string{"git", "ansible-playbook"} {
		if err := os.Chmod(filepath.Join(s.folder, "bin", program), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", filepath.Join(s.folder, "bin"))
	t.Setenv("ROLLCALL_KEY", secret.NewMasterKey().Encode())
	doctor(s.Config.Data, s.Config.Database, 1, `fault +Ansible .*No module named ansible.*install`, `fault +SSH .*install`, `warning +sshpass`,
		`fault +Git .*2\.32 or later`, `fault +Sandbox .*bubblewrap`, `fault +Database +ROLLCALL_KEY.*supply that one`)
	doctor(filepath.Join(s.folder, "broken"), "", 1, `fault +Database .*rollcall restore`)
	doctor(filepath.Join(s.folder, "bin", "git"), "postgres://%", 1, `fault +Data folder .*is a file`, `fault +Database .*URL is not valid`)
	unused := filepath.Join(s.folder, "unused")
	doctor(unused, "", 1, `warning +Data folder .*will create it`, `ok +Database +there is none yet`)
	if _, err := os.Stat(unused); err == nil {
		t.Error("it has created the data folder")
	}
}
