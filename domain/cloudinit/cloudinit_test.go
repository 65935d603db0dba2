package cloudinit_test

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/domain/cloudinit"
	"rollcall/domain/value"
)

// cloudInit runs cloud-init in a folder that holds the content as "input".
func cloudInit(t *testing.T, content []byte, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "cloud-init", args...)
	command.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(command.Dir, "input"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("cloud-init %s: %v\n%s\n%s", args, err, output, content)
	}
	return command.Dir
}

func read(t *testing.T, userData string) value.Map {
	t.Helper()
	settings, err := cloudinit.Read(userData)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func TestLayersMergeIntoUserDataThatTheSchemaAccepts(t *testing.T) {
	t.Parallel()
	userData := cloudinit.UserData(cloudinit.Merge(
		read(t, "#cloud-config\n{packages: [chrony, jq], postruncmd: [last], preruncmd: [first], package_upgrade: yes, ssh_authorized_keys: []}"),
		read(t, "#cloud-config\r\npackages: [jq, curl]\r\npackage_upgrade: false\r\nruncmd: [[echo, 'on']]\r\n"),
		read(t, "#!/bin/sh\necho {{ done }}\n"),
	))
	const want = `#cloud-config
packages:
  - chrony
  - jq
  - curl
package_upgrade: false
write_files:
  - path: /var/lib/rollcall/user-data
    permissions: "0700"
    content: |
      #!/bin/sh
      echo {{ done }}
runcmd:
  - first
  - - echo
    - "on"
  - /var/lib/rollcall/user-data
  - last
`
	if string(userData) != want {
		t.Errorf("got\n%s\nwant\n%s", userData, want)
	}
	cloudInit(t, userData, "schema", "--config-file", "input")
}

func TestCloudInitConvertsTheNetworkConfig(t *testing.T) {
	t.Parallel()
	prefix, address := netip.MustParsePrefix, netip.MustParseAddr
	config := cloudinit.NetworkConfig([]cloudinit.Interface{
		{Device: "eno1.20", Address: prefix("198.51.100.10/25"), MTU: 1400},
		{
			Device: "eno1", Address: prefix("192.0.2.10/24"), Nameservers: []netip.Addr{address("192.0.2.53")}, Search: []string{"example.test"},
			Routes: []cloudinit.Route{{To: prefix("0.0.0.0/0"), Via: address("192.0.2.1")}},
		},
		{Device: "eno1", Address: prefix("2001:db8::10/64")},
		{Device: "52-54-00-12-34-56"},
	})
	folder := cloudInit(t, config, "devel", "net-convert", "--network-data", "input", "--kind", "yaml", "--distro", "debian", "--output-kind", "eni", "--directory", ".")
	converted, err := os.ReadFile(filepath.Join(folder, "etc/network/interfaces.d/50-cloud-init"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"address 192.0.2.10/24", "default gw 192.0.2.1", "dns-nameservers 192.0.2.53", "dns-search example.test", "address 2001:db8::10/64",
		"iface eno1.20 inet static", "vlan-raw-device eno1", "mtu 1400", "inet dhcp",
	} {
		if !strings.Contains(string(converted), want) {
			t.Errorf("no %q in\n%s\nmade from\n%s", want, converted, config)
		}
	}
	if !strings.Contains(string(config), `macaddress: "52:54:00:12:34:56"`) {
		t.Errorf("the MAC address is not quoted in\n%s", config)
	}
}

func TestEveryRendererGivesTheDefaultCardItsAddress(t *testing.T) {
	t.Parallel()
	config := cloudinit.NetworkConfig([]cloudinit.Interface{{Device: "e*", Address: netip.MustParsePrefix("192.0.2.10/24")}})
	for _, renderer := range []struct{ kind, distro, file, card string }{
		{"netplan", "ubuntu", "etc/netplan/50-cloud-init.yaml", "name: e*"},
		{"eni", "debian", "etc/network/interfaces.d/50-cloud-init", "iface eth0 inet static"},
		{"sysconfig", "rhel", "etc/sysconfig/network-scripts/ifcfg-eth0", "DEVICE=eth0"},
	} {
		folder := cloudInit(t, config, "devel", "net-convert", "-p", "input", "-k", "yaml", "-D", renderer.distro, "-O", renderer.kind, "-d", ".")
		converted, err := os.ReadFile(filepath.Join(folder, renderer.file))
		if err != nil || !strings.Contains(string(converted), renderer.card) || !strings.Contains(string(converted), "192.0.2.10") {
			t.Errorf("%s gives %v and\n%s", renderer.kind, err, converted)
		}
	}
	mixed := string(cloudinit.NetworkConfig([]cloudinit.Interface{{Device: "52:54:00:12:34:56"}, {Device: "eth0.20"}, {Device: "eth1"}}))
	if !strings.Contains(mixed, "eth2:\n    match:") {
		t.Errorf("a matched card has the name of another in\n%s", mixed)
	}
}
