package form

var discoverySection = Section{Title: "Dynamic inventory", If: "spec.nodesFrom", Hint: "Its hosts become this set's machines. It is read when you save.", Fields: []Field{
	{Label: "Repository URL", Path: "spec.nodesFrom.git.url"},
	{Label: "Branch, tag or commit", Path: "spec.nodesFrom.git.ref"},
	{Label: "Repository credentials", Path: "spec.nodesFrom.git.secret", Suggest: secrets, Hint: "A secret with username and password, or with privateKey."},
	{Label: "Path of the inventory", Path: "spec.nodesFrom.path", Example: "inventories/netbox.yml", Hint: "A plugin's configuration, a script or a folder."},
	{Label: "Only these hosts", Path: "spec.nodesFrom.hosts", Example: "all", Hint: "An Ansible pattern, such as web:&production."},
	{Label: "Environment variables", Path: "spec.nodesFrom.secret", Suggest: secrets, Hint: "A secret with values such as NETBOX_TOKEN."},
	{Label: "Vault passwords", Path: "spec.nodesFrom.vaultSecret", Suggest: secrets},
	{Label: "Variables to ignore", Path: "spec.nodesFrom.ignore", Type: List, Example: "uptime, ec2_*_time"},
	{Label: "Read every", Path: "spec.nodesFrom.every", Type: Number, Example: "5m"},
	{Label: "Time limit for reading", Path: "spec.nodesFrom.timeout", Type: Number, Example: "1m"},
	{Label: "Removals without asking", Path: "spec.nodesFrom.maxRemoved", Type: Number, Example: "20%", Hint: "A count or a share. A larger loss waits for a person."},
}}

var vaultSection = Section{Title: "Vault", If: "spec.from", Hint: "The values come from a key-value engine of version 2. It is read when you save.", Fields: []Field{
	{Label: "Vault's URL", Path: "spec.from.vault.url", Example: "https://vault:8200"},
	{Label: "Credentials", Path: "spec.from.vault.credentials", Suggest: secrets, Hint: "A secret with token, or with roleID and secretID."},
	{Label: "Mount", Path: "spec.from.vault.mount", Example: "secret"},
	{Label: "Path", Path: "spec.from.vault.path", Example: "shop/db"},
	{Label: "Namespace", Path: "spec.from.vault.namespace"},
	{Label: "AppRole's mount", Path: "spec.from.vault.appRoleMount", Example: "approle"},
	{Label: "Read every", Path: "spec.from.vault.every", Type: Number, Example: "1m"},
	{Label: "Certificates to trust", Path: "spec.from.vault.caBundle", Type: Lines, Hint: "In PEM form, if the system does not trust Vault's."},
}}
