package form

import "rollcall/domain/document"

const constraintsExample = "cores=4 mem=16G"

var provisioningSection = Section{Title: "Provisioning", Rare: true, Hint: "In a pool, these decide the machine type, disks and networks, so a change may replace machines.", Fields: []Field{
	{Label: "Applications", Path: "spec.template.applications", Type: List, Suggest: string(document.KindApplication)},
	{Label: "Constraints", Path: "spec.template.constraints", Example: constraintsExample},
	{Label: "Base", Path: "spec.template.base", Example: "ubuntu@24.04"},
	{Label: "Defaults from cloud", Path: "spec.template.cloud", Suggest: clouds, Hint: "For existing hosts; a pool has its own."},
}}

var applicationSections = []Section{
	{Title: "Machine", Fields: []Field{
		{Label: "Constraints", Path: "spec.constraints", Example: constraintsExample, Hint: "The least that its machine must have."},
		{Label: "Storage", Path: "spec.storage", Noun: "store", Columns: []Field{{Label: "Name", Type: Key}, {Label: "Pool, size and count", Example: "fast,100G,2"}}},
		{Label: "Bindings", Path: "spec.bindings", Type: Pairs, Example: "cluster: storage", Hint: "The network of each endpoint."},
		{Label: "It is a subordinate, which runs beside others", Path: "spec.subordinate", Type: Flag},
	}},
	{Title: "LXD profile", Rare: true, Fields: []Field{
		{Label: "Revision", Path: "spec.revision", Type: Number, Example: "0"},
		{Label: "Settings", Path: "spec.lxdProfile.config", Noun: "setting", Columns: []Field{{Label: "Name", Type: Key}, {Label: "Value"}}},
	}},
}

var cloudDefaultsSection = Section{Title: "Provisioning", Rare: true, Fields: []Field{
	{Label: "Default constraints", Path: "spec.defaults.constraints", Example: constraintsExample},
	{Label: "Default base", Path: "spec.defaults.base", Example: "ubuntu@24.04"},
	{Label: "Tags of machines and volumes", Path: "spec.defaults.tags", Type: Pairs, Example: "team: shop"},
	{Label: "Storage pools", Path: "spec.storagePools", Noun: "storage pool", Columns: []Field{
		{Label: "Name", Path: "name"}, {Label: "Provider", Path: "provider", Example: "vsphere"}, {Label: "Attributes", Path: "attributes", Type: Pairs, Example: "datastore: ssd"},
	}},
	{Label: "Image sources", Path: "spec.imageSources", Noun: "image source", Cards: true, Columns: []Field{
		{Label: "Name", Path: "name"},
		{Label: "Mirror URL", Path: "url"},
		{Label: "Or folder", Path: "folder"},
		{Label: "Priority", Path: "priority", Type: Number, Example: "20"},
		{Label: "Public keys", Path: "keys", Type: Lines},
		{Label: "Trust it unsigned", Path: "unsigned", Type: Flag},
	}},
}}
