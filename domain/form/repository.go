package form

var repositorySections = []Section{
	{Title: "Branch", Fields: []Field{
		{Label: "Repository URL", Path: "spec.git.url"},
		{Label: "Branch, tag or commit", Path: "spec.git.ref"},
		{Label: "Credentials", Path: "spec.git.secret", Suggest: secrets, Hint: "A secret with username and password, or with privateKey."},
		{Label: "Webhook secret", Path: "spec.webhookSecret", Suggest: secrets, Hint: "A secret whose value your Git server signs pushes with."},
		{Label: "Leave submodules out", Path: "spec.git.skipSubmodules", Type: Flag},
	}},
	{Title: "What to save", Hint: "A commit is saved whole or not at all, and only in these environments.", Fields: []Field{
		{Label: "Sets", Path: "spec.sets", Noun: "set", Columns: []Field{
			{Label: "Environment", Path: "environment", Example: "production"},
			{Label: "Files and folders", Path: "paths", Type: List, Example: "inventories/production"},
			{Label: "Node set", Path: "name", Example: "inventory"},
		}},
		{Label: "Vault passwords", Path: "spec.vaultSecret", Suggest: secrets},
		{Label: "Delete documents that have left the repository", Path: "spec.prune", Type: Flag},
	}},
}
