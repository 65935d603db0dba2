package source

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rollcall/domain/fault"
)

// Text returns a file as UTF-8, with plain line ends and no byte-order mark.
func Text(file File, report *fault.Report) (string, bool) {
	return TextOr("this is not UTF-8 text; save the file as UTF-8", file, report)
}

// TextOr is Text for a format that has its own remedy for another encoding.
func TextOr(notUTF8 string, file File, report *fault.Report) (string, bool) {
	if len(file.Content) > MaxSize {
		report.Errorf(fault.Position{File: file.Name}, "the file is larger than the limit of %d MiB; split it", MaxSize>>20)
		return "", false
	}
	decoded, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(file.Content))
	text := strings.ReplaceAll(strings.ReplaceAll(decoded, "\r\n", "\n"), "\r", "\n")
	if err == nil && utf8.ValidString(text) {
		return text, true
	}
	at := fault.Position{File: file.Name}
	for line := range strings.Lines(text) {
		if at.Line++; !utf8.ValidString(line) {
			break
		}
	}
	report.Errorf(at, "%s", notUTF8)
	return "", false
}

// Head returns about the first size bytes of a file as Text does, but unchecked, for telling formats apart.
func Head(file File, size int) string {
	head, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Content[:min(size, len(file.Content))])
	return strings.ReplaceAll(string(head), "\r\n", "\n")
}
