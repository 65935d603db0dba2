package ansible

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"rollcall/domain/value"
)

const (
	deepestLiteral = 100
	longestInteger = 4300 // digits, as in Python
)

var (
	pythonNumber = regexp.MustCompile(strings.ReplaceAll(
		`^(?:(0[xX](?:_?[0-9a-fA-F])+|0[oO](?:_?[0-7])+|0[bB](?:_?[01])+)|((?:DIGITS?\.DIGITS|DIGITS\.)(?:[eE][-+]?DIGITS)?|DIGITS[eE][-+]?DIGITS)|[1-9](?:_?[0-9])*|0(?:_?0)*)`,
		"DIGITS", `(?:[0-9](?:_?[0-9])*)`))
	pythonQuote = regexp.MustCompile(`^((?i:rb|br|[rub])?)('''|"""|'|")`)
)

// parseLiteral types an INI value as Ansible does: as a Python literal if it is one, or else as text.
func parseLiteral(written string) value.Value {
	p := literalParser{rest: written}
	items, commas := p.sequence("", 0)
	switch {
	case p.failed || len(items) == 0:
		return value.String(written)
	case commas:
		return value.List(items...)
	}
	return items[0]
}

type literalParser struct {
	rest   string
	failed bool
}

func (p *literalParser) fail() value.Value {
	p.failed, p.rest = true, ""
	return value.Value{}
}

// take consumes a token if it comes next. The empty token is the end.
func (p *literalParser) take(token string) bool {
	p.skipSpace()
	rest, found := strings.CutPrefix(p.rest, token)
	if !found || token == "" && rest != "" {
		return false
	}
	p.rest = rest
	return true
}

func (p *literalParser) skipSpace() {
	if p.rest = strings.TrimLeft(p.rest, " \t"); strings.HasPrefix(p.rest, "#") {
		p.rest = ""
	}
}

// sequence reads values up to a closing token, and reports whether it met a comma.
func (p *literalParser) sequence(closing string, depth int) (items []value.Value, commas bool) {
	for !p.failed && !p.take(closing) {
		items = append(items, p.value(depth))
		if p.take(closing) {
			break
		}
		if commas = true; !p.take(",") {
			p.fail()
		}
	}
	return items, commas
}

func (p *literalParser) value(depth int) value.Value {
	switch {
	case depth > deepestLiteral:
		return p.fail()
	case p.take("["):
		items, _ := p.sequence("]", depth+1)
		return value.List(items...)
	case p.take("("):
		items, commas := p.sequence(")", depth+1)
		if len(items) == 1 && !commas {
			return items[0]
		}
		return value.List(items...)
	case p.take("{"):
		return p.dictionary(depth + 1)
	case p.take("True"):
		return value.Bool(true)
	case p.take("False"):
		return value.Bool(false)
	case p.take("None"):
		return value.Value{}
	case p.take("-"):
		return p.number("-")
	case p.take("+"), strings.IndexAny(p.rest, ".0123456789") == 0:
		return p.number("")
	}
	return p.text()
}

func (p *literalParser) dictionary(depth int) value.Value {
	var members variables
	for !p.failed && !p.take("}") {
		key := p.value(depth)
		if key.Kind() >= value.KindList || !p.take(":") {
			return p.fail()
		}
		name := key.Text()
		if key.Kind() == value.KindNull {
			name = "null"
		}
		members.set(name, p.value(depth))
		if p.take("}") {
			break
		}
		if !p.take(",") {
			return p.fail()
		}
	}
	return value.Mapping(members.Map)
}

func (p *literalParser) number(sign string) value.Value {
	p.skipSpace()
	parts := pythonNumber.FindStringSubmatch(p.rest)
	if parts == nil || len(parts[0]) > longestInteger {
		return p.fail()
	}
	p.rest = p.rest[len(parts[0]):]
	parse, digits := value.ParseFloat, sign+parts[0]
	if parts[2] == "" {
		integer, _ := new(big.Int).SetString(digits, 0)
		parse, digits = value.Resolve, integer.String()
	}
	typed, err := parse(digits)
	if err != nil {
		return p.fail()
	}
	return typed
}

// text reads strings that stand side by side, which Python joins.
func (p *literalParser) text() value.Value {
	var joined strings.Builder
	for count := 0; ; count++ {
		p.skipSpace()
		var opening []string
		if strings.ContainsAny(p.rest[:min(3, len(p.rest))], `'"`) {
			opening = pythonQuote.FindStringSubmatch(p.rest)
		}
		switch {
		case opening != nil:
			p.rest = p.rest[len(opening[0]):]
			p.quoted(&joined, strings.ToLower(opening[1]), opening[2])
		case count == 0:
			return p.fail()
		default:
			return value.String(strings.ToValidUTF8(joined.String(), "\uFFFD"))
		}
	}
}

func (p *literalParser) quoted(to *strings.Builder, prefix, quote string) {
	for !strings.HasPrefix(p.rest, quote) {
		switch {
		case len(p.rest) < 2:
			p.fail()
			return
		case p.rest[0] != '\\':
			to.WriteByte(p.rest[0])
			p.rest = p.rest[1:]
		case strings.Contains(prefix, "r"):
			to.WriteString(p.rest[:2])
			p.rest = p.rest[2:]
		default:
			p.escape(to, strings.Contains(prefix, "b"))
		}
	}
	p.rest = p.rest[len(quote):]
}

func (p *literalParser) escape(to *strings.Builder, isBytes bool) {
	letter := p.rest[1]
	if i := strings.IndexByte(`abfnrtv\'"`, letter); i >= 0 {
		to.WriteByte("\a\b\f\n\r\t\v\\'\""[i])
		p.rest = p.rest[2:]
		return
	}
	start, end, base := 2, 0, 16
	switch {
	case letter == 'x':
		end = 4
	case letter == 'u' && !isBytes:
		end = 6
	case letter == 'U' && !isBytes:
		end = 10
	case letter == 'N' && !isBytes:
		// A character by its name, which stays as written; or a Windows path, which Python refuses too.
		p.fail()
		return
	case '0' <= letter && letter <= '7':
		digits := p.rest[1:min(4, len(p.rest))]
		start, end, base = 1, 1+len(digits)-len(strings.TrimLeft(digits, "01234567")), 8
	}
	if end == 0 { // no escape, so the backslash stays
		to.WriteByte('\\')
		p.rest = p.rest[1:]
		return
	}
	code, err := strconv.ParseUint(p.rest[start:min(end, len(p.rest))], base, 21)
	switch {
	case err != nil || end > len(p.rest):
		p.fail()
		return
	case isBytes:
		to.WriteByte(byte(code))
	default:
		to.WriteRune(rune(code))
	}
	p.rest = p.rest[end:]
}
