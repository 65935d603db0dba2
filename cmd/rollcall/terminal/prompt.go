package terminal

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Prompt asks a person.
type Prompt struct {
	in    *os.File
	lines *bufio.Reader
	out   io.Writer
}

// NewPrompt returns nil unless the input is a terminal.
func NewPrompt(in io.Reader, out io.Writer) *Prompt {
	file, isFile := in.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &Prompt{in: file, lines: bufio.NewReader(file), out: out}
}

// Line returns an answer without the spaces around it.
func (p *Prompt) Line(question string) (string, error) {
	fmt.Fprint(p.out, Plain(question)+" ")
	answer, err := p.lines.ReadString('\n')
	return strings.TrimSpace(answer), err
}

// Password does not show what is typed.
func (p *Prompt) Password(question string) (string, error) {
	fmt.Fprint(p.out, Plain(question)+" ")
	answer, err := term.ReadPassword(int(p.in.Fd()))
	fmt.Fprintln(p.out)
	return string(answer), err
}
