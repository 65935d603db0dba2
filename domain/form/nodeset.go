package form

import (
	"slices"

	"rollcall/domain/document"
)

// What a field's Suggest can name: a part of a cloud, or a kind of document.
const (
	zones         = "zones"
	machineTypes  = "machineTypes"
	images        = "images"
	imageVersions = "imageVersions"

	clouds    = string(document.KindCloud)
	networks  = string(document.KindNetwork)
	templates = string(document.KindJobTemplate)
	playbooks = string(document.KindPlaybook)
	secrets   = string(document.KindSecret)
	varSets   = string(document.KindVarSet)
)

const valueHint = `Values are typed as Ansible types them: 8080, true, [a, b], {key: value}, or text. Quote "8080" to keep it text.`

func variables(label, path string) Field {
	return Field{Label: label, Path: path, Noun: "variable", Columns: []Field{{Label: "Name", Type: Key}, {Label: "Value", Type: Value}}}
}

// ownValues is a column that gives each row a table of names and values.
func ownValues(label, path, noun string) Field {
	column := variables(label, path)
	column.Type, column.Noun = Pairs, noun
	return column
}

var nodeSetSections = []Section{
	{Title: "Variables", Hint: valueHint, Fields: []Field{
		variables("Variables", "spec.template.vars"),
		{Label: "Shared variables", Path: "spec.template.varsFrom", Noun: "source", Hint: "A later source wins over an earlier one, and the variables above win over all.", Columns: []Field{
			{Label: "Variable set", Path: "varSet", Suggest: varSets},
			{Label: "Or secret", Path: "secret", Suggest: secrets},
			{Label: "Prefix", Path: "prefix"},
		}},
	}},
	discoverySection,
	{Title: "Hosts", Unless: "spec.pool", Fields: []Field{
		{Label: "Hosts", Path: "spec.nodes", Noun: "host", Cards: true, Paste: pasteNodes, Columns: []Field{
			nameColumn:    {Label: "Name", Type: Key},
			addressColumn: {Label: "Address", Path: "address"},
			portColumn:    {Label: "Port", Path: "ssh.port", Type: Number},
			labelsColumn:  {Label: "Labels", Path: "labels", Type: Pairs},
			varsColumn:    ownValues("Own variables", "vars", "variable"),
		}, Hint: "Labels are written as rack: a, tier: front."},
	}},
	{Title: "Pool", If: "spec.pool", Hint: "A new image, machine type or disk replaces the machines.", Fields: []Field{
		{Label: "Cloud", Path: "spec.pool.cloud", Suggest: clouds},
		{Label: "Zones", Path: "spec.pool.zones", Type: List, Suggest: zones},
		{Label: "Machine type", Path: "spec.pool.machineType", Suggest: machineTypes},
		{Label: "Image", Path: "spec.pool.image.name", Suggest: images},
		{Label: "Image version", Path: "spec.pool.image.version", Suggest: imageVersions},
		{Label: "Disk", Path: "spec.pool.disk", Example: "40Gi"},
		{Label: "Fewest machines", Path: "spec.pool.min", Type: Number},
		{Label: "Machines", Path: "spec.pool.replicas", Type: Number},
		{Label: "Most machines", Path: "spec.pool.max", Type: Number},
		{Label: "Identity", Path: "spec.pool.identity", Choices: []string{string(document.IdentityChanging), string(document.IdentityStable)}},
		{Label: "Repair", Path: "spec.pool.repair", Choices: []string{string(document.RepairAuto), string(document.RepairManual)}},
		{Label: "Data disks", Path: "spec.pool.dataDisks", Choices: []string{string(document.DisksKeep), string(document.DisksDelete)}},
	}},
	{Title: "First boot", If: "spec.pool", Rare: true, Fields: []Field{
		{Label: "SSH public keys", Path: "spec.pool.sshPublicKeys", Noun: "public key", Columns: []Field{{Label: "Key"}}},
		{Label: "User data", Path: "spec.pool.userData", Type: Lines, Example: "#cloud-config"},
	}},
	{Title: "Playbooks", Fields: []Field{
		{Label: "Playbooks", Path: "spec.playbooks", Noun: "playbook", Hint: "They run in this order.", Columns: []Field{{Label: "Name", Suggest: playbooks}}},
	}},
	{Title: "Connection", Fields: []Field{
		{Label: "SSH user", Path: "spec.template.ssh.user"},
		{Label: "SSH port", Path: "spec.template.ssh.port", Type: Number, Example: "22"},
		{Label: "SSH key", Path: "spec.template.ssh.keySecret", Suggest: secrets, Hint: "A secret with the value privateKey."},
		{Label: "SSH password", Path: "spec.template.ssh.passwordSecret", Suggest: secrets, Hint: "A secret with the value password."},
		{Label: "Password for sudo", Path: "spec.template.ssh.becomeSecret", Suggest: secrets, Hint: "A secret with the value password."},
		{Label: "Jump host", Path: "spec.template.ssh.jump", Example: "user@bastion:22"},
	}},
	{Title: "Rollout policy", Rare: true, Hint: "Without a batch size or a canary, Ansible runs once, on every machine.", Fields: []Field{
		{Label: "Batch size", Path: "spec.rollout.batchSize", Type: Number, Example: "all", Hint: "A count, or a share: 25%."},
		{Label: "Canary", Path: "spec.rollout.canary", Type: Number, Example: "0", Hint: "How many go first, alone."},
		{Label: "Failures allowed", Path: "spec.rollout.maxFailures", Type: Number, Example: "0"},
		{Label: "Wait between batches", Path: "spec.rollout.soak", Type: Number, Example: "0s"},
		{Label: "Time limit for a task", Path: "spec.rollout.taskTimeout", Type: Number, Example: "none", Hint: "Such as 10m."},
		{Label: "Time limit for a batch", Path: "spec.rollout.batchTimeout", Type: Number, Example: "none", Hint: "Such as 1h."},
		{Label: "On failure", Path: "spec.rollout.onFailure", Choices: []string{"stop", "rollback"}},
		{Label: "Approval", Path: "spec.rollout.approval", Choices: []string{"none", "required", "ifChanges"}},
		{Label: "Rehearse first", Path: "spec.rollout.rehearse", Choices: []string{"none", "required"}},
		{Label: "On a surprise", Path: "spec.rollout.onSurprise", Choices: []string{"pause", "continue"}},
		{Label: "Roll out whenever a change is saved", Path: "spec.triggers.configChange", Type: Flag},
		{Label: "Health checks", Path: "spec.rollout.checks", Noun: "check", Cards: true, Columns: []Field{
			{Label: "URL", Path: "http", Example: "http://{address}/healthz"},
			{Label: "Or TCP port", Path: "tcp"},
			{Label: "Or playbook", Path: "playbook", Suggest: playbooks},
			{Label: "Timeout", Path: "timeout", Type: Number, Example: "1m"},
		}},
		{Label: "Maintenance windows", Path: "spec.rollout.windows", Noun: "window", Columns: []Field{
			{Label: "Days", Path: "days", Type: List, Example: "Mon, Tue"},
			{Label: "From", Path: "from", Example: "22:00"},
			{Label: "To", Path: "to", Example: "04:00"},
			{Label: "Time zone", Path: "timeZone", Example: "UTC"},
		}},
	}},
	{Title: "Replacing machines", If: "spec.pool", Rare: true, Fields: []Field{
		{Label: "Extra machines allowed", Path: "spec.rollout.maxSurge", Type: Number},
		{Label: "Missing machines allowed", Path: "spec.rollout.maxUnavailable", Type: Number},
	}},
	{Title: "Networks", Rare: true, Fields: []Field{
		{Label: "Networks", Path: "spec.template.networks", Noun: "network", Hint: "Each machine leases an address on each.", Columns: []Field{
			{Label: "Name", Path: "name", Suggest: networks},
			{Label: "Subnet", Path: "subnet"},
			{Label: "Default route", Path: "defaultRoute", Type: Flag},
		}},
		{Label: "Management network", Path: "spec.template.managementNetwork", Suggest: networks, Hint: "Where Ansible reaches a machine that has no address of its own."},
	}},
	provisioningSection,
	{Title: "Groups and labels", Rare: true, Fields: []Field{
		{Label: "Groups", Path: "spec.template.groups", Type: List, Example: "frontends, europe"},
		{Label: "Labels of every machine", Path: "spec.template.labels", Type: Pairs, Example: "team: shop"},
	}},
	{Title: "Images", Rare: true, Fields: []Field{
		{Label: "Image variables", Path: "spec.template.images", Noun: "image", Columns: []Field{{Label: "Name", Type: Key}, {Label: "Reference"}}},
		{Label: "Image triggers", Path: "spec.triggers.images", Noun: "trigger", Columns: []Field{
			{Label: "Stream and tag", Path: "from", Example: "app:stable"},
			{Label: "Sets", Path: "to", Type: List, Example: "app_image"},
			{Label: "Rolls out", Path: "automatic", Type: Flag},
		}},
	}},
	templatesSection,
	{Title: "Site", Rare: true, Hint: "Only servers started with --runs and this name run its playbooks and checks.", Fields: []Field{
		{Label: "Runs on", Path: "spec.runsOn", Example: "dmz"},
	}},
	promotionSection,
	{Title: "Schedules", Rare: true, Fields: []Field{
		{Label: "Schedules", Path: "spec.schedules", Noun: "schedule", Cards: true, Columns: []Field{
			{Label: "When", Path: "cron", Example: "0 3 * * Sun"},
			{Label: "Playbook", Path: "playbook", Suggest: playbooks},
			{Label: "Or template", Path: "template", Suggest: templates},
			{Label: "Machines", Path: "limit", Type: List, Example: "all"},
			{Label: "Check only", Path: "check", Type: Flag},
			{Label: "Probe only", Path: "probe", Type: Flag},
			ownValues("Parameters", "parameters", "parameter"),
		}},
	}},
}

// Suggested returns the lists that the fields of a form name in Suggest.
func Suggested(sections []Section) (names []string) {
	for _, section := range sections {
		for _, field := range section.Fields {
			for _, field := range slices.Concat(field.Columns, []Field{field}) {
				if field.Suggest != "" && !slices.Contains(names, field.Suggest) {
					names = append(names, field.Suggest)
				}
			}
		}
	}
	return names
}

// SuggestFrom adds to the lists what a pool can choose from a cloud.
func SuggestFrom(cloud *document.Cloud, lists map[string][]string) {
	add := func(list, name string) {
		if !slices.Contains(lists[list], name) {
			lists[list] = append(lists[list], name)
		}
	}
	for _, zone := range cloud.Zones {
		add(zones, zone.Name)
	}
	for _, machineType := range cloud.MachineTypes {
		add(machineTypes, machineType.Name)
	}
	for _, image := range cloud.Images {
		add(images, image.Name)
		add(imageVersions, image.Version)
	}
}
