// Package fileset turns folders and archives into the files in them that could
// be input. It runs nothing and writes nothing.
package fileset

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/source"
)

const (
	// maxTotal bounds what one folder or archive may hold, in bytes and in files.
	maxTotal = source.MaxSize
	maxFiles = 200_000
)

// notInput are the endings that Ansible passes over in a folder, and those of
// keys, templates and binary files.
var notInput = strings.Fields(`.pyc .pyo .swp .bak .rpm .md .txt .rst .orig .retry .j2 .log .lock .pem .key .pub .crt .tf .tfstate
	.png .jpg .jpeg .gif .svg .pdf .xlsx .zip .gz .tgz .tar .bz2 .xz .deb .jar .iso .img .qcow2`)

var (
	variablesFolder = regexp.MustCompile(`(^|/)(group|host)_vars/`)
	codeFolder      = regexp.MustCompile(`(^|/)(roles/.+/(tasks|handlers|defaults|vars|meta|templates|files|tests|library)|` +
		`ansible_collections|molecule|[a-z]+_plugins|node_modules|site-packages|__pycache__|__MACOSX)/`)
)

// wanted reports whether a path inside a folder could be input or, if it ends in a slash, hold some.
func wanted(name string) bool {
	switch {
	case strings.Contains("/"+name, "/.") || strings.HasSuffix(name, "~") || strings.HasPrefix(name, "__MACOSX/"):
		return false
	case variablesFolder.MatchString(name):
		return true
	}
	return !codeFolder.MatchString(name) && !slices.Contains(notInput, strings.ToLower(path.Ext(name)))
}

// comparePaths orders files as a walk of their folders does, which is the order that Ansible reads them in.
func comparePaths(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}
