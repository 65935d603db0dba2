package libvirt

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/dustin/go-humanize"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// image is a volume that root disks are layers over.
type image struct{ path, format string }

// sectorSize is that of a header.
const sectorSize = 512

// header is the first sector of an image's file.
type header [sectorSize]byte

func (h *header) isQcow2() bool { return bytes.HasPrefix(h[:], []byte("QFI\xfb")) }

func (h *header) isBootSector() bool { return bytes.HasSuffix(h[:], []byte{0x55, 0xaa}) }

// namesFiles reports whether a qcow2 image has a backing file or a data file, by which it could show a guest any of the hypervisor's.
func (h *header) namesFiles() bool {
	const dataFile = 1 << 2
	version, backingFile, features := binary.BigEndian.Uint32(h[4:]), binary.BigEndian.Uint64(h[8:]), binary.BigEndian.Uint64(h[72:])
	return backingFile != 0 || version >= 3 && features&dataFile != 0
}

// ownVolume matches those of VMs and disk sets, which hold what is not for other pools to read.
var ownVolume = regexp.MustCompile(`^rollcall-[0-9a-f-]{36}-`)

const fetchedPrefix = "rollcall-image-"

func fetchedVolume(download document.Download) string {
	return fetchedPrefix + download.SHA256 + ".img"
}

func isImage(volume string) bool {
	return !ownVolume.MatchString(volume) && !strings.HasPrefix(volume, fetchedPrefix) && !slices.Contains([]string{".iso", ".log"}, path.Ext(volume))
}

func (s *site) locateImage() error {
	template := s.class.Template
	if template == "" || s.home() == nil {
		return nil
	}
	download, err := document.DownloadOf(template)
	if err != nil {
		s.problemf("image %q: %v.", template, err)
		return nil
	}
	volume, err := s.lookUp(template, download)
	switch missing := is(err, virt.ErrNoStorageVol) || is(err, virt.ErrNoStoragePool); {
	case missing && download.URL != "":
		return nil
	case missing:
		s.problemf("there is no volume %q for the image; copy it into storage pool %s, or give its URL and sha256.", template, s.home().Name)
		return nil
	case err != nil:
		return err
	case ownVolume.MatchString(volume.Name):
		s.problemf("volume %q belongs to a VM, so it cannot be an image; name another.", template)
		return nil
	default:
		return s.inspect(volume, download)
	}
}

// lookUp takes VOLUME, POOL/VOLUME, or a volume's whole path.
func (s *site) lookUp(template string, download document.Download) (virt.StorageVol, error) {
	storeName, name, elsewhere := strings.Cut(template, "/")
	switch {
	case download.URL != "":
		return s.StorageVolLookupByName(s.home().StoragePool, fetchedVolume(download))
	case path.IsAbs(template):
		return s.StorageVolLookupByPath(template)
	case !elsewhere:
		return s.StorageVolLookupByName(s.home().StoragePool, template)
	}
	in, err := s.openStore(storeName)
	if err != nil {
		return virt.StorageVol{}, err
	}
	return s.StorageVolLookupByName(in.StoragePool, name)
}

func (s *site) inspect(volume virt.StorageVol, download document.Download) error {
	var first header
	content, err := s.download(volume, 0, sectorSize)
	copy(first[:], content)
	if err != nil || download.URL != "" && first == (header{}) { // an upload has not ended
		return err
	}
	s.image = &image{path: volume.Key, format: "raw"}
	size, err := s.sizeOf(volume)
	if first.isQcow2() {
		s.image.format, size = "qcow2", binary.BigEndian.Uint64(first[24:])
	}
	if disk := uint64(s.class.DiskGiB) << 30; disk > 0 && size > disk {
		s.problemf("image %q has a disk of %s, which cannot shrink to %d GiB; ask for a larger disk.", s.class.Template, humanize.IBytes(size), s.class.DiskGiB)
	}
	return err
}

// fetchImage puts an image in the zone's storage pool, where every later VM finds it.
func (s *site) fetchImage(ctx context.Context) error {
	download, err := document.DownloadOf(s.class.Template)
	if download.URL == "" {
		return errors.Join(errors.New("the class has no image"), err)
	}
	if err := s.hypervisor.fetching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.hypervisor.fetching.Release(1)
	if err := s.locateImage(); err != nil || s.image != nil { // another VM was first
		return err
	}
	// Only what has been verified is uploaded, so two servers that do this at once write the same bytes.
	file, err := os.CreateTemp("", "rollcall-image-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil { // now, so that a crash leaves nothing
		return err
	}
	size, err := s.fetch(ctx, download, file)
	if err != nil {
		s.problemf("image %s cannot be used: %v.", download.URL, fault.Words(err))
		return context.Cause(ctx)
	}
	if err := s.upload(fetchedVolume(download), file, size); err != nil {
		return fmt.Errorf("uploading %s to storage pool %s: %w", download.URL, s.home().Name, err)
	}
	return s.locateImage()
}

func (s *site) fetch(ctx context.Context, download document.Download, file *os.File) (int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, download.URL, nil)
	if err != nil {
		return 0, err
	}
	client := http.Client{Transport: s.guard.Transport()}
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("the server answered %d %s; correct the URL", response.StatusCode, http.StatusText(response.StatusCode))
	}
	room, digest, size := int64(s.home().free-leastRoom), sha256.New(), response.ContentLength
	if size <= room {
		size, err = io.Copy(io.MultiWriter(file, digest), io.LimitReader(response.Body, room+1))
	}
	var first header
	_, _ = file.ReadAt(first[:], 0) // what is shorter is no image
	switch checksum := hex.EncodeToString(digest.Sum(nil)); {
	case err != nil:
	case size > room:
		err = fmt.Errorf("storage pool %q is too full for it, with %s free; make room", s.home().Name, humanize.IBytes(s.home().free))
	case checksum != download.SHA256:
		err = fmt.Errorf("its SHA-256 checksum is %s, not %s; find out why it differs, and correct the URL or the sha256", checksum, download.SHA256)
	case !first.isQcow2() && !first.isBootSector():
		err = errors.New("it is neither qcow2 nor a raw disk; name one that is, and not an archive of it")
	case first.isQcow2() && first.namesFiles():
		err = errors.New("it refers to another file; make it whole with qemu-img convert")
	}
	return size, err
}

// upload writes the header last. A volume cannot be renamed, so that is what says it is whole.
func (s *site) upload(name string, file *os.File, size int64) error {
	volume, err := s.ensure(s.home(), name, "raw", 0, nil)
	if err != nil {
		return err
	}
	err = s.StorageVolUpload(volume, io.NewSectionReader(file, sectorSize, size-sectorSize), sectorSize, 0, 0)
	if err != nil {
		return errors.Join(err, s.StorageVolDelete(volume, 0))
	}
	return s.StorageVolUpload(volume, io.NewSectionReader(file, 0, sectorSize), 0, 0, 0)
}
