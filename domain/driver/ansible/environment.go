package ansible

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// Locale returns the one that Ansible runs in.
func Locale() string {
	if runtime.GOOS == "darwin" {
		return "en_US.UTF-8"
	}
	return "C.UTF-8"
}

// baseEnvironment passes on only what finds programs.
func (s *stage) baseEnvironment() []string {
	return []string{
		"PATH=" + s.getenv("PATH"),
		"HOME=" + s.getenv("HOME"),
		"LC_ALL=" + Locale(),
		"TMPDIR=" + s.sockets, // Python puts sockets there too
		"ANSIBLE_CONFIG=" + s.project.configPath,
		"ANSIBLE_LOCAL_TEMP=" + s.path("tmp"),
		"ANSIBLE_LOG_PATH=/dev/null", // nothing masks that file
		"ANSIBLE_NOCOLOR=1",
		"ANSIBLE_FORCE_COLOR=0",
	}
}

// environment is that of ansible-playbook. It beats ansible.cfg, so it repeats what should hold of that.
func (s *stage) environment() []string {
	configured := s.project.setting
	callbacks := cmp.Or(configured("defaults", "callback_plugins"), "~/.ansible/plugins/callback:/usr/share/ansible/plugins/callback")
	groupNames := "ignore"
	if s.run.Exact {
		groupNames = cmp.Or(configured("defaults", "force_valid_group_names"), groupNames)
	}
	var limits []string
	if s.run.TaskTimeout > 0 {
		limits = append(limits, "ANSIBLE_TASK_TIMEOUT="+strconv.Itoa(s.taskSeconds()))
	}
	return slices.Concat(s.baseEnvironment(), s.searchPaths(s.installed), s.vaultPasswords(), limits, []string{
		s.addOrders(),
		"ROLLCALL_MARKER=" + s.marker,
		"ROLLCALL_FACTS=" + s.path("facts"),
		s.addPasswordPlaces(),
		"ANSIBLE_CALLBACK_PLUGINS=" + joinPaths(s.path("callback"), callbacks),
		"ANSIBLE_STDOUT_CALLBACK=rollcall_events",
		"ANSIBLE_CACHE_PLUGINS=" + s.path("cache"),
		"ANSIBLE_CACHE_PLUGIN=rollcall_facts",
		"ANSIBLE_INVENTORY_PLUGINS=" + s.path("inventory"),
		"ANSIBLE_INVENTORY_ENABLED=rollcall_turns",
		"ROLLCALL_TAKES_TURNS=1",
		"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1", // else it runs on no host, and succeeds
		"ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS=" + groupNames,
		"ANSIBLE_MODULE_STRICT_UTF8_RESPONSE=0", // or the diff of a Latin-1 file would fail its task
		"ANSIBLE_ASK_PASS=0",
		"ANSIBLE_BECOME_ASK_PASS=0",
		"ANSIBLE_ASK_VAULT_PASS=0",
		"ANSIBLE_PYTHON_INTERPRETER=" + cmp.Or(configured("defaults", "interpreter_python"), "auto_silent"),
		"ANSIBLE_PIPELINING=" + cmp.Or(configured("ssh_connection", "pipelining"), configured("connection", "pipelining"), configured("defaults", "pipelining"), "1"),
		// These two are for hosts outside the inventory, which a playbook adds or delegates to.
		"ANSIBLE_SSH_ARGS=-o ControlPath=" + s.sockets + "/%C " + s.sshArgs(s.run.Logins[s.run.Limit[0]].PrivateKey) + " " + s.project.sshArgs(),
		"ANSIBLE_SSH_CONTROL_PATH_DIR=" + s.sockets,
	})
}

// networkSettings passes on how the server reaches the web, for what asks Galaxy or a cloud.
func (s *stage) networkSettings() (environment []string) {
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE"} {
		if setting := s.getenv(name); setting != "" {
			environment = append(environment, name+"="+setting)
		}
	}
	return environment
}

// searchPaths says where roles and collections are: in installed, then where the
// repository says, or else where the server has its own.
func (s *stage) searchPaths(installed string) []string {
	configured := s.project.setting
	roles := cmp.Or(configured("defaults", "roles_path"), s.getenv("ANSIBLE_ROLES_PATH"), "~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles")
	collections := cmp.Or(configured("defaults", "collections_path"), configured("defaults", "collections_paths"),
		s.getenv("ANSIBLE_COLLECTIONS_PATH"), "~/.ansible/collections:/usr/share/ansible/collections")
	if installed != "" {
		roles, collections = joinPaths(filepath.Join(installed, "roles"), roles), joinPaths(filepath.Join(installed, "collections"), collections)
	}
	return []string{"ANSIBLE_ROLES_PATH=" + roles, "ANSIBLE_COLLECTIONS_PATH=" + collections}
}

// vaultPasswords replaces the password files that ansible.cfg names, which are on someone's laptop.
func (s *stage) vaultPasswords() []string {
	passwords := s.run.Supplies[s.first.Name].VaultPasswords
	if len(passwords) == 0 {
		return nil
	}
	var identities []string
	var file string
	for i, id := range slices.Sorted(maps.Keys(passwords)) {
		file = s.add(s.path(s.name, "vault", strconv.Itoa(i)), passwords[id])
		identities = append(identities, url.QueryEscape(id)+"@"+file)
	}
	return []string{"ANSIBLE_VAULT_IDENTITY_LIST=" + strings.Join(identities, ","), "ANSIBLE_VAULT_PASSWORD_FILE=" + file}
}

func joinPaths(first, rest string) string { return strings.TrimSuffix(first+":"+rest, ":") }
