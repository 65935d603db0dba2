package document

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const (
	mostParameters = 100
	// longestParameter is in bytes, and has room for a private key.
	longestParameter = 16 << 10
)

// ParameterType says what a parameter takes.
type ParameterType string

// The types.
const (
	TextParameter     ParameterType = "text"
	IntegerParameter  ParameterType = "integer"
	BooleanParameter  ParameterType = "boolean"
	ChoiceParameter   ParameterType = "choice"
	PasswordParameter ParameterType = "password"
)

// ParameterTypes returns every type, the default first.
func ParameterTypes() []ParameterType {
	return []ParameterType{TextParameter, IntegerParameter, BooleanParameter, ChoiceParameter, PasswordParameter}
}

// Parameter is a variable that whoever runs a JobTemplate sets.
type Parameter struct {
	Name        string        `json:"name"`
	Type        ParameterType `json:"type,omitempty"`
	Description string        `json:"description,omitempty"`
	Required    bool          `json:"required,omitempty"`
	Default     value.Value   `json:"default,omitzero"`
	Choices     []string      `json:"choices,omitempty"`
	Min         *int          `json:"min,omitempty"`
	Max         *int          `json:"max,omitempty"`
}

// Is reports whether the parameter has a type, in whichever letter case that is written.
func (p Parameter) Is(wanted ParameterType) bool { return p.kind() == wanted }

func (p Parameter) kind() ParameterType {
	return cmp.Or(ParameterType(strings.ToLower(string(p.Type))), TextParameter)
}

// Takes says in a few words what a value must be.
func (p Parameter) Takes() string {
	switch {
	case p.Is(ChoiceParameter):
		return "one of " + strings.Join(p.Choices, ", ")
	case p.Is(BooleanParameter):
		return "true or false"
	case p.Is(PasswordParameter):
		return "a password"
	case !p.Is(IntegerParameter):
		return "text"
	case p.Min != nil && p.Max != nil:
		return fmt.Sprintf("a whole number from %d to %d", *p.Min, *p.Max)
	case p.Min != nil:
		return fmt.Sprintf("a whole number of at least %d", *p.Min)
	case p.Max != nil:
		return fmt.Sprintf("a whole number of at most %d", *p.Max)
	}
	return "a whole number"
}

func isBlank(v value.Value) bool { return v.Kind() == value.KindNull || isText(v) && v.Text() == "" }

func isText(v value.Value) bool { return v.Kind() == value.KindString || v.Kind() == value.KindUnsafe }

// fill returns the value for a run, which is null if the variable is to stay unset.
func (p Parameter) fill(given value.Value) (value.Value, error) {
	switch {
	case !isBlank(given):
		return p.read(given)
	case !isBlank(p.Default):
		return p.read(p.Default)
	case p.Required:
		return value.Value{}, fmt.Errorf("a value is required; give %s", p.Takes())
	case p.Is(BooleanParameter):
		return value.Bool(false), nil
	}
	return value.Value{}, nil
}

// read also takes a number or a boolean as text, which is all that a form or a command line has. Its errors never quote the value.
func (p Parameter) read(given value.Value) (value.Value, error) {
	text, unsuitable := given.Text(), fmt.Errorf("expected %s", p.Takes())
	switch {
	case given.Kind() == value.KindVault:
		return value.Value{}, unsuitable
	case len(text) > longestParameter:
		return value.Value{}, fmt.Errorf("this is longer than the limit of %d bytes; shorten it", longestParameter)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return value.Value{}, errors.New("this is not text; give it in UTF-8")
	}
	switch p.kind() {
	case IntegerParameter:
		number, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || p.Min != nil && number < *p.Min || p.Max != nil && number > *p.Max {
			return value.Value{}, unsuitable
		}
		return value.Int(number), nil
	case BooleanParameter:
		typed, _ := value.Resolve(strings.ToLower(strings.TrimSpace(text))) // what fails is no boolean
		if typed.Kind() != value.KindBool {
			return value.Value{}, unsuitable
		}
		return typed, nil
	case ChoiceParameter:
		if !slices.Contains(p.Choices, text) {
			return value.Value{}, unsuitable
		}
	default:
		if !isText(given) {
			return value.Value{}, fmt.Errorf("%w; put it in quotes", unsuitable)
		}
		if p.Is(PasswordParameter) && text == Mask {
			return value.Value{}, errors.New("this is only the mask of a password, which is not kept; give the password again")
		}
	}
	return value.String(text), nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// ownVariables are those without the prefix ansible_ through which Ansible or Rollcall tells a play where it is.
var ownVariables = []string{
	"environment", "group_names", "groups", "hostvars", "inventory_dir", "inventory_file", "inventory_hostname", "inventory_hostname_short",
	"lookup", "omit", "play_hosts", "playbook_dir", "q", "query", "role_name", "role_names", "role_path", "rollcall_files", "vars",
}

func checkParameterName(name string) error {
	switch {
	case len(name) > longestName || !variableName.MatchString(name):
		return errors.New("it becomes a variable, so use letters, digits and underscores, and start with no digit")
	case strings.HasPrefix(strings.ToLower(strings.TrimLeft(name, "_")), "ansible_"):
		return errors.New("an ansible_* variable would let whoever runs the job choose where and as whom it runs; choose another name")
	case slices.Contains(ownVariables, name):
		return errors.New("it is one of Ansible's own variables; choose another name")
	}
	return nil
}

func (p Parameter) validate(at source.Place, report *fault.Report) {
	checkName(p.Name, checkParameterName, at.Field("name"), report)
	checkChoice(p.kind(), ParameterTypes(), at.Field("type"), report)
	switch {
	case p.Is(ChoiceParameter) && (len(p.Choices) == 0 || slices.Contains(p.Choices, "")):
		report.Errorf(at.Field("choices"), "list what can be chosen, with no empty entry")
	case !p.Is(ChoiceParameter) && len(p.Choices) > 0:
		report.Errorf(at.Field("choices"), "only the type choice has these; set type: choice, or remove them")
	case !p.Is(IntegerParameter) && (p.Min != nil || p.Max != nil):
		report.Errorf(at.Field("type"), "only an integer has min and max; set type: integer, or remove them")
	case p.Min != nil && p.Max != nil && *p.Min > *p.Max:
		report.Errorf(at.Field("max"), "this is less than min; raise it")
	case isBlank(p.Default):
	case p.Is(PasswordParameter):
		report.Errorf(at.Field("default"), "everyone who reads this document would see the password; put it in a Secret of the node set instead")
	default:
		if _, err := p.read(p.Default); err != nil {
			report.Errorf(at.Field("default"), "%v", err)
		}
	}
}
