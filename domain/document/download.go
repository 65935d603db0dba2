package document

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// checksumMark joins an image's URL to its checksum, wherever one text must name an image.
const checksumMark = "#sha256="

var sha256Digits = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Download is an image that is fetched.
type Download struct{ URL, SHA256 string }

// Template returns the text that DownloadOf reads.
func (d Download) Template() string { return d.URL + checksumMark + strings.ToLower(d.SHA256) }

// DownloadOf returns the zero value for a template that is no URL.
func DownloadOf(template string) (Download, error) {
	if !strings.Contains(template, "://") {
		return Download{}, nil
	}
	written, checksum, _ := strings.Cut(template, checksumMark)
	download := Download{URL: written, SHA256: strings.ToLower(checksum)}
	switch address, err := url.Parse(written); {
	case err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http":
		return Download{}, errors.New("an image is fetched over https or http; correct the URL")
	case address.User != nil:
		return Download{}, errors.New("an image's URL is shown to every viewer, so it cannot hold an account; upload the image as a volume")
	case !sha256Digits.MatchString(download.SHA256):
		return Download{}, errors.New("an image that is fetched needs its sha256: the 64 digits that sha256sum prints")
	default:
		return download, nil
	}
}

// Source is the template that a class has for the image.
func (i Image) Source() string {
	if i.SHA256 == "" {
		return i.Template
	}
	return Download{URL: i.Template, SHA256: i.SHA256}.Template()
}

func (i Image) validateDownload(traits Traits, at source.Place, report *fault.Report) {
	download, err := DownloadOf(i.Source())
	switch {
	case i.SHA256 != "" && !traits.FetchesImages:
		report.Errorf(at.Field("sha256"), "%s fetches no images; remove sha256, and name a template", traits.Title)
	case err != nil && traits.FetchesImages:
		report.Errorf(at.Field("template"), "%v", err)
	case i.SHA256 != "" && download.URL == "":
		report.Errorf(at.Field("sha256"), "only an image that is fetched has a checksum; remove it, or make template a URL")
	}
}
