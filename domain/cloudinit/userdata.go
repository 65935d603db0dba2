package cloudinit

import (
	"errors"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const (
	header     = "#cloud-config"
	scriptPath = "/var/lib/rollcall/user-data"
)

// commandKeys become runcmd, in this order.
var commandKeys = []string{"preruncmd", "runcmd", "postruncmd"}

// Check reports what is wrong with a layer of settings, which are cloud-config
// keys with preruncmd and postruncmd in place of runcmd.
func Check(settings value.Map, at source.Place, report *fault.Report) {
	for _, setting := range settings {
		at := at.Field(setting.Name)
		switch setting.Name {
		case "users":
			report.Errorf(at, "this would replace the image's default user; use user and ssh_authorized_keys")
		case "runcmd", "bootcmd":
			report.Errorf(at, "this would replace the commands of other layers; use preruncmd or postruncmd")
		case "packages", "preruncmd", "postruncmd", "ssh_authorized_keys":
			if setting.Value.Kind() != value.KindList {
				report.Errorf(at, "expected a list in [brackets] or with a dash before each item")
				continue
			}
			for i, item := range items(setting.Value) {
				if item.Kind() != value.KindString {
					report.Errorf(at.Index(i), "expected text; put it in quotes")
				}
			}
		}
		if isTagged(setting.Value) {
			report.Errorf(at, "cloud-init knows neither !unsafe nor !vault; remove the tag")
		}
	}
}

func isTagged(v value.Value) bool {
	return v.Kind() == value.KindUnsafe || v.Kind() == value.KindVault || slices.ContainsFunc(items(v), isTagged)
}

// Appends reports whether layers add to a key's list, rather than replacing its value.
func Appends(key string) bool {
	return key == "packages" || key == "ssh_authorized_keys" || key == "write_files" || slices.Contains(commandKeys, key)
}

// Merge returns the settings of all layers, which come lowest precedence first.
func Merge(layers ...value.Map) value.Map {
	var merged value.Map
	for _, setting := range slices.Concat(layers...) {
		switch kind := setting.Value.Kind(); {
		case !Appends(setting.Name):
			merged.Set(setting.Name, setting.Value)
		case kind == value.KindList || kind == value.KindNull:
			appendTo(&merged, setting.Name, items(setting.Value)...)
		default: // a lone item, as in "packages: jq"
			appendTo(&merged, setting.Name, setting.Value)
		}
	}
	return merged
}

// Read returns the settings that do what a cloud-config document or a script does.
func Read(userData string) (value.Map, error) {
	switch firstLine, _, _ := strings.Cut(userData, "\n"); {
	case strings.TrimSpace(userData) == "":
		return nil, nil
	case strings.HasPrefix(firstLine, "#!"):
		file := value.Map{
			{Name: "path", Value: value.String(scriptPath)},
			{Name: "permissions", Value: value.String("0700")},
			{Name: "content", Value: value.String(userData)},
		}
		return value.Map{{Name: "write_files", Value: value.List(value.Mapping(file))}, {Name: "runcmd", Value: value.Strings([]string{scriptPath})}}, nil
	case strings.TrimSpace(firstLine) != header:
		return nil, errors.New("it is neither a #cloud-config nor a script")
	}
	var report fault.Report
	var settings value.Map
	for _, tree := range source.Read(source.File{Content: []byte(userData)}, &report) {
		var part value.Map
		tree.Decode(&part, &report, source.Options{})
		settings = Merge(settings, part)
	}
	if report.Failed() {
		return nil, errors.New("it is not a YAML mapping that Rollcall can read")
	}
	return settings, nil
}

// UserData returns the user-data file for merged settings.
func UserData(settings value.Map) []byte {
	config := slices.DeleteFunc(slices.Clone(settings), func(setting value.Member) bool { return slices.Contains(commandKeys, setting.Name) })
	for _, key := range commandKeys {
		if commands, _ := settings.Get(key); len(commands.Members()) > 0 {
			appendTo(&config, "runcmd", items(commands)...)
		}
	}
	// The schema wants no empty list, and no package twice.
	config = slices.DeleteFunc(config, func(setting value.Member) bool { return Appends(setting.Name) && len(setting.Value.Members()) == 0 })
	if packages, found := config.Get("packages"); found {
		config.Set("packages", distinct(packages))
	}
	return value.Mapping(config).AppendYAML([]byte(header + "\n"))
}

func distinct(list value.Value) value.Value {
	seen := map[string]bool{}
	return value.List(slices.DeleteFunc(items(list), func(item value.Value) bool {
		written := string(item.AppendJSON(nil))
		repeated := seen[written]
		seen[written] = true
		return repeated
	})...)
}
