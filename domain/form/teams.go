package form

import "rollcall/domain/document"

var jobTemplateSections = []Section{
	{Title: "Job", Hint: "A node set lists the templates that may run on it.", Fields: []Field{
		{Label: "Playbook", Path: "spec.playbook", Suggest: playbooks},
		{Label: "Description", Path: "spec.description", Example: "Restarts a service"},
		{Label: "Most machines in one run", Path: "spec.maxMachines", Type: Number, Example: "all", Hint: "A count, or a share: 25%."},
		{Label: "Approval", Path: "spec.approval", Choices: []string{"none", "required"}},
	}},
	{Title: "Parameters", Hint: "Each becomes a field of the job's form, and a variable of its playbook.", Fields: []Field{
		{Label: "Parameters", Path: "spec.parameters", Noun: "parameter", Cards: true, Columns: []Field{
			{Label: "Name", Path: "name"},
			{Label: "Type", Path: "type", Choices: parameterTypes()},
			{Label: "Hint", Path: "description"},
			{Label: "Default", Path: "default", Type: Value},
			{Label: "Choices", Path: "choices", Type: List},
			{Label: "Least", Path: "min", Type: Number},
			{Label: "Most", Path: "max", Type: Number},
			{Label: "Required", Path: "required", Type: Flag},
		}},
	}},
}

func parameterTypes() (names []string) {
	for _, parameterType := range document.ParameterTypes() {
		names = append(names, string(parameterType))
	}
	return names
}

var templatesSection = Section{Title: "Job templates", Rare: true, Hint: "A runner of this node set can run these, and nothing else.", Fields: []Field{
	{Label: "Job templates", Path: "spec.jobTemplates", Noun: "job template", Columns: []Field{{Label: "Name", Suggest: templates}}},
}}

var promotionSection = Section{
	Title: "Promotion", Rare: true, Hint: "Shared playbooks, variable sets and tags come here only once another node set has rolled them out.",
	Fields: []Field{
		{Label: "Promoted from", Path: "spec.promotion.from", Example: "staging/web"},
		{Label: "Promote without being asked", Path: "spec.promotion.automatic", Type: Flag},
		{Label: "Once it has stood there for", Path: "spec.promotion.soak", Type: Number, Example: "0s"},
	},
}
