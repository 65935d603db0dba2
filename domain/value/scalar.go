package value

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// longestNumber is where Python stops reading integers.
const longestNumber = 4300

// The plain scalars that YAML 1.1 reads as numbers.
var (
	integerSyntax = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatSyntax   = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*([eE][-+][0-9]+)?|\.[0-9][0-9_]*([eE][-+][0-9]+)?|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$`)
)

var errNumberRange = errors.New("this number is beyond what an inventory can carry; put it in quotes to keep it as text")

// Resolve types an unquoted scalar as Ansible's YAML 1.1 reader does, except
// that dates stay text.
func Resolve(plain string) (Value, error) {
	switch plain {
	case "", "~", "null", "Null", "NULL":
		return Value{}, nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return Bool(true), nil
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return Bool(false), nil
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF", ".nan", ".NaN", ".NAN":
		return Value{}, errNumberRange
	}
	switch {
	case !strings.Contains("+-.0123456789", plain[:1]):
		return String(plain), nil
	case plain[0] != '0' && len(plain) <= longestNumber && strings.Trim(plain, "0123456789") == "":
		return Value{kind: KindInt, text: plain}, nil
	case integerSyntax.MatchString(plain):
		return parseInteger(plain)
	case floatSyntax.MatchString(plain):
		return ParseFloat(plain)
	}
	return String(plain), nil
}

func parseInteger(written string) (Value, error) {
	if len(written) > longestNumber {
		return Value{}, errNumberRange
	}
	negative, places := splitNumber(written)
	base := 0 // by prefix, which Go and YAML 1.1 spell alike
	if len(places) > 1 {
		base = 10
	}
	total := new(big.Int)
	for _, place := range places {
		digits, ok := new(big.Int).SetString(place, base)
		if !ok {
			return String(written), nil
		}
		total.Mul(total, big.NewInt(60)).Add(total, digits)
	}
	if negative {
		total.Neg(total)
	}
	return Value{kind: KindInt, text: total.String()}, nil
}

// ParseFloat reads a float in any spelling of YAML or JSON.
func ParseFloat(written string) (Value, error) {
	negative, places := splitNumber(written)
	total := 0.0
	for _, place := range places {
		number, err := strconv.ParseFloat(place, 64)
		if err != nil {
			return Value{}, errNumberRange
		}
		total = total*60 + number
	}
	if negative {
		total = -total
	}
	format := byte('f')
	if size := max(total, -total); size != 0 && (size < 1e-4 || size >= 1e16) {
		format = 'e'
	}
	// YAML 1.1 takes a number without a point for an integer or for text.
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(total, format, -1, 64), "e")
	if strings.ContainsAny(digits, "IN") {
		return Value{}, errNumberRange
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		digits += "e" + exponent
	}
	return Value{kind: KindFloat, text: digits}, nil
}

// splitNumber returns the sign and the base-60 places, of which most numbers have one.
func splitNumber(written string) (negative bool, places []string) {
	digits := strings.ReplaceAll(strings.TrimLeft(written, "+-"), "_", "")
	return strings.HasPrefix(written, "-"), strings.Split(digits, ":")
}

// Loses reports whether reading written as v drops something that its author
// may have meant, as with the version 1.10, the mode 0644 or a MAC address.
func Loses(written string, v Value) bool {
	if v.kind != KindInt && v.kind != KindFloat || written == v.text {
		return false
	}
	padded := len(written) > 1 && written[0] == '0' && '0' <= written[1] && written[1] <= '9'
	decimal := v.kind == KindFloat && !strings.ContainsAny(written+v.text, "eE_+") && written[0] != '.'
	return padded || decimal || strings.Contains(written, ":")
}
