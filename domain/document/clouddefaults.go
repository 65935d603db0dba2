package document

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"rollcall/domain/cloudinit"
	"rollcall/domain/constraints"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// TagPrefix starts the tags and profile names that Rollcall makes.
const TagPrefix = "rollcall-"

// CloudDefaults is what a cloud's machines get unless they say otherwise. Revisions store it as JSON.
type CloudDefaults struct {
	Constraints constraints.Set   `json:"constraints,omitempty"`
	Base        constraints.Base  `json:"base,omitzero"`
	StoragePool string            `json:"storagePool,omitempty"`
	ImageStream string            `json:"imageStream,omitempty"`
	Tags        map[string]string `json:"tags,omitempty"`
	CloudInit   value.Map         `json:"cloudInit,omitempty"`
}

// ImageSource is a simplestreams mirror. Revisions store it as JSON.
type ImageSource struct {
	Name   string `json:"name"`
	URL    string `json:"url,omitempty"`
	Folder string `json:"folder,omitempty"`
	// Priority is higher for the preferred source.
	Priority int `json:"priority,omitempty"`
	// Keys are the OpenPGP public keys, in ASCII armour, one of which must have signed every file.
	Keys     string `json:"keys,omitempty"`
	Unsigned bool   `json:"unsigned,omitempty"`
	// Endpoint picks among clouds that share a region.
	Endpoint string `json:"endpoint,omitempty"`
}

func (d *CloudDefaults) validate(at source.Place, report *fault.Report) {
	checkConstraints(d.Constraints, at, report)
	checkLabels(d.Tags, at.Field("tags"), report)
	for _, name := range slices.Sorted(maps.Keys(d.Tags)) {
		if strings.HasPrefix(strings.ToLower(name), TagPrefix) {
			report.Errorf(at.Field("tags", name), "tags that start with %s are Rollcall's own; choose another name", TagPrefix)
		}
	}
	cloudinit.Check(d.CloudInit, at.Field("cloudInit"), report)
}

// Keyring returns the keys of every armoured block.
func (s *ImageSource) Keyring() (openpgp.EntityList, error) {
	const opening = "-----BEGIN PGP"
	var keyring openpgp.EntityList
	for _, block := range strings.Split(s.Keys, opening)[1:] {
		keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(opening + block))
		if err != nil {
			return nil, err
		}
		keyring = append(keyring, keys...)
	}
	return keyring, nil
}

func checkImageSources(sources []ImageSource, at source.Place, report *fault.Report) {
	for i, mirror := range sources {
		at := at.Index(i)
		if strings.TrimSpace(mirror.Name) == "" {
			report.Errorf(at.Field("name"), "a name is required")
		}
		if slices.ContainsFunc(sources[:i], func(earlier ImageSource) bool { return earlier.Name == mirror.Name }) {
			report.Errorf(at.Field("name"), "another source is also called %s; rename one", mirror.Name)
		}
		mirror.validate(at, report)
	}
}

func (s *ImageSource) validate(at source.Place, report *fault.Report) {
	switch address, err := url.Parse(s.URL); {
	case (s.URL == "") == (s.Folder == ""):
		report.Errorf(at, "give either url or folder: the place that holds streams/v1")
	case s.Folder != "":
		if !filepath.IsAbs(s.Folder) {
			report.Errorf(at.Field("folder"), "give the whole path of a folder on the server, such as /srv/images")
		}
	case err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http":
		report.Errorf(at.Field("url"), "expected an http or https URL without a password, such as https://images.example.test/releases")
	}
	switch keyring, err := s.Keyring(); {
	case (s.Keys != "") == s.Unsigned:
		report.Errorf(at.Field("keys"), "give either the keys that sign this source, or unsigned: true to trust it without")
	case s.Unsigned:
	case err != nil || len(keyring) == 0 || len(keyring.DecryptionKeys()) > 0:
		report.Errorf(at.Field("keys"), `expected public keys, as "gpg --export --armor" prints them`)
	}
}
