package web

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"rollcall/domain/document"
	"rollcall/domain/value"
)

const (
	// ParameterPrefix starts the name of each parameter's field.
	ParameterPrefix = "parameter."
	// AgainParameter names the job whose values fill the form.
	AgainParameter = "again"
)

// TemplateForm is the form of a job template, as it opens.
type TemplateForm struct {
	*document.JobTemplate
	Name string
	Set  document.Key
	// Earlier and Limit are those of a job that is run again.
	Earlier value.Map
	Limit   []string
}

// valueOf returns what a field starts with. For a password that is nothing.
func (f TemplateForm) valueOf(parameter document.Parameter) string {
	earlier, had := f.Earlier.Get(parameter.Name)
	switch {
	case parameter.Is(document.PasswordParameter):
		return ""
	case had && earlier.Text() != document.Mask:
		return earlier.Text()
	case parameter.Is(document.BooleanParameter) && parameter.Default.Text() == "":
		return "false"
	}
	return parameter.Default.Text()
}

// Values returns what the form would send as it opens.
func (f TemplateForm) Values() (values value.Map) {
	for _, parameter := range f.Parameters {
		values.Add(parameter.Name, value.String(f.valueOf(parameter)))
	}
	return values
}

// Complete reports whether the form opens with all that is required.
func (f TemplateForm) Complete() bool {
	return !slices.ContainsFunc(f.Parameters, func(parameter document.Parameter) bool { return parameter.Required && f.valueOf(parameter) == "" })
}

func (f TemplateForm) machinesHint(total int) string {
	const how = "Names, groups or patterns such as web:!web-1, with commas between them. "
	if most := f.MostMachines(total); most < total {
		return fmt.Sprintf("%sAt most %s of the %s.", how, number(most), Count(total, "machine"))
	}
	return how + "Left empty, it runs on " + allOf(total) + "."
}

func isTicked(text string) bool {
	typed, _ := value.Resolve(strings.ToLower(text)) // what fails is no boolean
	return typed.Equal(value.Bool(true))
}

func hintOf(parameter document.Parameter) string {
	hint := parameter.Description
	switch {
	case parameter.Is(document.IntegerParameter):
		hint += " " + capital(parameter.Takes()) + "."
	case parameter.Is(document.PasswordParameter):
		hint += " It is masked in the log, and not kept after the run."
	}
	if !parameter.Required && parameter.Default.Text() == "" {
		hint += " Optional."
	}
	return strings.TrimSpace(hint)
}

func attributesOf(parameter document.Parameter) templ.Attributes {
	attributes := templ.Attributes{"name": ParameterPrefix + parameter.Name, "required": parameter.Required}
	if parameter.Min != nil {
		attributes["min"] = strconv.Itoa(*parameter.Min)
	}
	if parameter.Max != nil {
		attributes["max"] = strconv.Itoa(*parameter.Max)
	}
	return attributes
}
