package document

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/google/go-containerregistry/pkg/name"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const (
	// DefaultFollowInterval is how often a registry is asked about a tag that gives no interval.
	DefaultFollowInterval  = 5 * time.Minute
	shortestFollowInterval = time.Second
	longestImageRef        = 1024
)

var (
	tagName  = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	imageRef = regexp.MustCompile(`^(\w[\w.-]*|\[[\w:]+\])(:\d+)?(/[\w.-]+)*(:\w[\w.+-]*)?(@\w+:\w+)?$`)
	// templatePath is a name or a path, which may have spaces, or the URL of a disk image.
	templatePath = regexp.MustCompile(`^([\pL\pN\[.][\pL\pM\pN _.,+&#%~/()\[\]-]*|/.+|(https?|file)://\S+)$`)
)

// ImageStream is tags that point at container images or VM templates.
type ImageStream struct {
	Tags source.Ordered[ImageTag] `json:"tags,omitempty"`
	// Credentials names a Secret with the values username and password, or token.
	Credentials string `json:"credentials,omitempty"`
	// Insecure allows a registry that speaks plain HTTP.
	Insecure bool `json:"insecure,omitempty"`
	// LocalRepository is a mirror, from which machines pull what the tags point at.
	LocalRepository string `json:"localRepository,omitempty"`
}

// ImageTag says where a tag points. One that says nothing is only moved through the API.
type ImageTag struct {
	// Ref is a container image, or the path of a VM template.
	Ref string `json:"ref,omitempty"`
	// Follow is a tag in a container registry, which is resolved to its digest.
	Follow string   `json:"follow,omitempty"`
	Every  Duration `json:"every,omitzero"`
	// Credentials replaces those of the stream.
	Credentials string `json:"credentials,omitempty"`
}

func (s *ImageStream) validate(at source.Place, report *fault.Report) {
	for _, tag := range s.Tags {
		checkName(tag.Name, CheckTagName, at.Field("tags", tag.Name), report)
		tag.Value.validate(at.Field("tags", tag.Name), report)
	}
	if s.Credentials != "" {
		checkName(s.Credentials, checkSimpleName, at.Field("credentials"), report)
	}
	if s.LocalRepository != "" && !IsRepository(s.LocalRepository) {
		report.Errorf(at.Field("localRepository"), "%.80q is not a repository; write one without a tag, such as mirror.example.test/shop/app", s.LocalRepository)
	}
}

func (t *ImageTag) validate(at source.Place, report *fault.Report) {
	if err := CheckImageRef(t.Ref); t.Ref != "" && err != nil {
		report.Errorf(at.Field("ref"), "%v", err)
	}
	if t.Follow == "" {
		if t.Every.Duration != 0 {
			report.Errorf(at.Field("every"), "only a tag that follows a registry is looked up; add follow, or remove this field")
		}
		if t.Credentials != "" {
			report.Errorf(at.Field("credentials"), "only a tag that follows a registry signs in; add follow, or remove this field")
		}
		return
	}
	if t.Ref != "" {
		report.Errorf(at.Field("follow"), "give either ref or follow")
	}
	if _, err := name.NewTag(t.Follow); err != nil || strings.Contains(t.Follow, "://") {
		report.Errorf(at.Field("follow"), "%.80q is not a tag in a registry; write one such as registry.example.test/shop/app:edge", t.Follow)
	}
	if t.Every.Or(DefaultFollowInterval) < shortestFollowInterval {
		report.Errorf(at.Field("every"), "a registry is asked at most once a second; write 1s or more")
	}
	if t.Credentials != "" {
		checkName(t.Credentials, checkSimpleName, at.Field("credentials"), report)
	}
}

// FollowsPlaceholder reports whether the tag's registry is at an address that examples use, and no registry has.
func (t *ImageTag) FollowsPlaceholder() bool {
	tag, err := name.NewTag(t.Follow)
	host, _, _ := strings.Cut(tag.RegistryStr(), ":")
	return err == nil && exampleHost.MatchString(host)
}

// References returns the Secrets that the stream signs in with.
func (s *ImageStream) References(Key) References {
	references := References{}
	for _, tag := range append(source.Ordered[ImageTag]{{Value: ImageTag{Credentials: s.Credentials}}}, s.Tags...) {
		if tag.Value.Credentials != "" {
			references[KindSecret.Key("", tag.Value.Credentials)] = true
		}
	}
	return references
}

// CheckTagName returns why a name cannot be a tag's, or nil.
func CheckTagName(tag string) error {
	if !tagName.MatchString(tag) {
		return errors.New("use up to 128 letters, digits, underscores, dots and hyphens, without a dot or hyphen in front")
	}
	return nil
}

// CheckImageRef returns why a tag cannot point at a reference, or nil. That is
// a container image, or the path of a VM template.
func CheckImageRef(ref string) error {
	switch {
	case ref == "" || len(ref) > longestImageRef || strings.TrimSpace(ref) != ref || strings.ContainsFunc(ref, unicode.IsControl):
		return errors.New("write an image such as registry.example.test/shop/app:1.4, or the path of a VM template, on one line and without spaces around it")
	case value.Literal(ref).Kind() == value.KindUnsafe:
		return errors.New("Ansible would read this reference as a template; leave out the braces") //nolint:staticcheck // a name
	case !imageRef.MatchString(ref) && !templatePath.MatchString(ref):
		return fmt.Errorf("%.80q is neither an image nor the path of a VM template; write one such as registry.example.test/shop/app:1.4 or templates/Ubuntu 24.04", ref)
	}
	return nil
}

// CheckMove is CheckImageRef for a tag that points somewhere already. One that has a container image takes only another.
func CheckMove(from, to string) error {
	if err := CheckImageRef(to); err != nil {
		return err
	}
	if imageRef.MatchString(from) && strings.Contains(from, ":") && !imageRef.MatchString(to) {
		return fmt.Errorf("%.80q is not a container image, as %.80s is; write NAME:TAG or NAME@DIGEST, without spaces", to, from)
	}
	return nil
}

// IsRepository reports whether text names a container repository, with no tag or digest.
func IsRepository(text string) bool {
	_, err := name.NewRepository(text)
	return err == nil && !strings.Contains(text, "://") && !strings.HasSuffix(text, "/")
}
