package spreadsheet

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// NotUTF8 is the problem of a file that needs its encoding named.
const NotUTF8 = "this is not UTF-8 text; choose its encoding (--encoding, or ?encoding= in the API), " +
	"which for Excel's plain CSV in Western Europe and the Americas is windows-1252, or save it as CSV UTF-8"

// Encoding is a name that Decode takes, and where it is in use.
type Encoding struct{ Name, Use string }

// Encodings returns those in which Excel saves plain CSV.
func Encodings() []Encoding {
	return []Encoding{
		{"windows-1252", "Western Europe, the Americas"}, {"windows-1250", "Central Europe"}, {"windows-1251", "Cyrillic"},
		{"windows-1253", "Greek"}, {"windows-1254", "Turkish"}, {"windows-1255", "Hebrew"}, {"windows-1256", "Arabic"},
		{"windows-1257", "Baltic"}, {"windows-1258", "Vietnamese"}, {"windows-874", "Thai"}, {"macintosh", "Excel for Mac"},
		{"shift_jis", "Japanese"}, {"gbk", "Simplified Chinese"}, {"big5", "Traditional Chinese"}, {"euc-kr", "Korean"},
	}
}

// Decode returns a file in UTF-8, given an encoding's name as browsers know it. A byte-order mark overrules that.
func Decode(file source.File, encoding string, report *fault.Report) source.File {
	from, err := htmlindex.Get(encoding)
	if err != nil {
		report.Errorf(fault.Position{Field: "encoding"}, "there is no encoding %.40q; give one such as windows-1252, iso-8859-2, macintosh or shift_jis", encoding)
		return file
	}
	file.Content, _, _ = transform.Bytes(unicode.BOMOverride(from.NewDecoder()), file.Content) // a decoder marks what it cannot read
	if before, _, lost := bytes.Cut(file.Content, []byte(string(utf8.RuneError))); lost {
		report.Errorf(fault.Position{File: file.Name, Line: 1 + bytes.Count(before, []byte("\n"))}, "this is not %s text; choose another encoding", encoding)
	}
	return file
}
