package libvirt

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/fat12"
	"golang.org/x/crypto/ssh"

	"rollcall/domain/cloudinit"
	"rollcall/domain/pool"
)

// seed is what cloud-init's NoCloud source reads.
type seed struct {
	files map[string][]byte
	// hostKey is the public half of the key among them, or "".
	hostKey string
}

type metaData struct {
	InstanceID string   `json:"instance-id"`
	HostName   string   `json:"local-hostname"`
	PublicKeys []string `json:"public-keys,omitempty"`
}

// part is an entry of a cloud-config-archive.
type part struct {
	Type    string `json:"type"`
	Content string `json:"content"`
}

type hostKeyConfig struct {
	Keys struct {
		Private string `json:"ed25519_private"`
		Public  string `json:"ed25519_public"`
	} `json:"ssh_keys"`
}

// seedOf puts all that Rollcall adds in the meta data and the vendor data, so that user data of any kind passes unchanged.
func seedOf(spec pool.Spec, interfaces []cloudinit.Interface) (seed, error) {
	var made seed
	parts := []part{{"text/x-shellscript", announce}}
	if spec.HostKey != nil && !strings.Contains(spec.Class.UserData, "ed25519_private") { // which would take its place
		config, err := hostKeyConfigOf(spec)
		if err != nil {
			return made, err
		}
		text, err := json.Marshal(config)
		if err != nil {
			return made, err
		}
		parts, made.hostKey = append(parts, part{"text/cloud-config", "#cloud-config\n" + string(text)}), config.Keys.Public
	}
	meta, metaErr := json.Marshal(metaData{InstanceID: spec.ID, HostName: spec.Machine, PublicKeys: spec.Class.SSHPublicKeys})
	vendor, vendorErr := json.Marshal(parts)
	made.files = map[string][]byte{
		"meta-data": meta, "user-data": []byte(spec.Class.UserData), "vendor-data": append([]byte("#cloud-config-archive\n"), vendor...),
	}
	if len(interfaces) > 0 {
		made.files["network-config"] = cloudinit.NetworkConfig(interfaces)
	}
	return made, errors.Join(metaErr, vendorErr)
}

func hostKeyConfigOf(spec pool.Spec) (config hostKeyConfig, _ error) {
	private, privateErr := ssh.MarshalPrivateKey(spec.HostKey, "")
	public, publicErr := ssh.NewPublicKey(spec.HostKey.Public())
	if err := errors.Join(privateErr, publicErr); err != nil {
		return config, err
	}
	config.Keys.Private, config.Keys.Public = string(pem.EncodeToMemory(private)), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
	return config, nil
}

// disk returns the seed as a file system.
func (s seed) disk() ([]byte, error) {
	size := int64(1 << 20)
	for _, content := range s.files {
		size += int64(len(content)) >> 19 << 20 // twice its size, in whole MiB
	}
	scratch, err := os.CreateTemp("", "rollcall-seed-")
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	if err := errors.Join(os.Remove(scratch.Name()), scratch.Truncate(size)); err != nil { // it holds a private key, so it has no name
		return nil, err
	}
	system, err := fat12.Create(file.New(scratch, false), size, 0, sectorSize, "CIDATA", false)
	if err != nil {
		return nil, err
	}
	for name, content := range s.files {
		entry, err := system.OpenFile("/"+name, os.O_CREATE|os.O_RDWR)
		if err == nil && len(content) > 0 {
			_, err = entry.Write(content)
		}
		if err != nil {
			return nil, err
		}
	}
	return io.ReadAll(io.NewSectionReader(scratch, 0, size))
}
