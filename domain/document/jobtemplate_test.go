package document_test

import (
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/value"
)

func readTemplate(parameters string, report *fault.Report) *document.Document {
	text := documenttest.YAML(document.KindJobTemplate, "restart", "playbook: restart, parameters: ["+parameters+"]")
	return documenttest.Read(text, report)[document.KindJobTemplate.Key("", "restart")]
}

func TestAParameterIsChecked(t *testing.T) {
	t.Parallel()
	for parameters, want := range map[string]string{
		"{name: a, type: Integer, default: 0, min: 0}": "",
		"{name: ansible_host}":                         "ansible_*",
		"{name: _ANSIBLE_become}":                      "ansible_*",
		"{name: hostvars}":                             "Ansible's own",
		"{name: my-name}":                              "becomes a variable",
		"{name: a}, {name: a}":                         "listed twice",
		"{name: a, type: intger}":                      `did you mean "integer"`,
		"{name: a, type: choice}":                      "list what can be chosen",
		"{name: a, choices: [b]}":                      "only the type choice",
		"{name: a, min: 1}":                            "only an integer",
		"{name: a, type: integer, min: 2, max: 1}":     "less than min",
		"{name: a, type: integer, max: 1, default: 2}": "at most 1",
		"{name: a, default: 1.10}":                     "in quotes",
		"{name: a, type: password, default: b}":        "would see the password",
	} {
		var report fault.Report
		readTemplate(parameters, &report)
		documenttest.WantError(t, &report, want)
	}
}

func TestATemplateIsFilledIn(t *testing.T) {
	t.Parallel()
	doc := readTemplate(`{name: port, type: choice, choices: [80, 443], required: true}, {name: grace, type: integer, default: 5, min: 0, max: 600},
		{name: hard, type: boolean}, {name: reason}, {name: key, type: password}`, new(fault.Report))
	for given, want := range map[string]string{
		`{"port": 80}`: `{"port":"80","grace":5,"hard":false}`,
		`{"port": "443", "grace": " 0", "hard": "Yes", "reason": "", "key": "b"}`: `{"port":"443","grace":0,"hard":true,"key":"` + document.Mask + `"}`,
		`{"port": ""}`:                                                  "port: a value is required",
		`{"port": 22}`:                                                  "one of 80, 443",
		`{"port": [80]}`:                                                "one of 80, 443",
		`{"port": 80, "grace": 601}`:                                    "from 0 to 600",
		`{"port": 80, "grace": 1.5}`:                                    "from 0 to 600",
		`{"port": 80, "hard": "maybe"}`:                                 "true or false",
		`{"port": 80, "reason": {"a": "b"}}`:                            "expected text",
		`{"port": 80, "reason": "a\u0000"}`:                             "not text",
		`{"port": 80, "resaon": "a"}`:                                   `did you mean "reason"`,
		`{"port": 80, "key": "` + document.Mask + `"}`:                  "only the mask",
		`{"port": 80, "key": {"__ansible_vault": "a"}}`:                 "expected a password",
		`{"port": 80, "reason": "` + strings.Repeat("a", 20_000) + `"}`: "longer than the limit",
	} {
		var values value.Map
		if err := values.UnmarshalJSON([]byte(given)); err != nil {
			t.Fatal(err)
		}
		var report fault.Report
		shown, _ := doc.Spec.(*document.JobTemplate).Fill(values, doc.At("parameters"), &report)
		got := value.Mapping(shown).String()
		if report.Failed() {
			got = report.Err().Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.80s gives %s, want %s", given, got, want)
		}
	}
}
