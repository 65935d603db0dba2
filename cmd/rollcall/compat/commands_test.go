package compat

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	commandList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  `)
)

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	t.Parallel()
	dependOn("..")
	program := filepath.Join(t.TempDir(), "rollcall")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "..").CombinedOutput(); err != nil {
		t.Fatalf("build the program: %v\n%s", err, output)
	}
	wantLines(t, "commands.txt", usages(program))
}

// usages lists a command, each spelling of its flags with the type of the value, and the same for the commands under it.
func usages(program string, command ...string) []string {
	help := string(must(exec.Command(program, slices.Concat(command, []string{"--help"})...).Output()))
	name := strings.Join(slices.Concat([]string{"rollcall"}, command), " ")
	all := []string{name}
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, long, value := match[1], match[2], match[3]
		all = append(all, name+" "+long+value)
		if short != "" {
			all = append(all, name+" "+short+" for "+long)
		}
	}
	if list := commandList.FindStringSubmatch(help); list != nil {
		for line := range strings.Lines(list[1]) {
			all = append(all, usages(program, slices.Concat(command, strings.Fields(line)[:1])...)...)
		}
	}
	return all
}
