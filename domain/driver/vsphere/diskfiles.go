package vsphere

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	vimfault "github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// disksFolder holds a folder for each disk set. Destroying a VM removes the VM's own folder.
const disksFolder = "rollcall-disks"

// inDisksFolder matches the path of a data disk. On vSAN and vVols, a VM shows a top folder by its UUID and not its name.
var inDisksFolder = regexp.MustCompile(`^\[(.+)\] (?:` + disksFolder + `|[\w.]*[0-9a-fA-F-]{32,})/([0-9a-f-]{36}/[^/]+)$`)

// diskFile is where a data disk is kept: its datastore, and its path within disksFolder.
type diskFile struct{ datastore, path string }

func fileOf(set pool.DiskSet, disk machineclass.DataDisk) diskFile {
	return diskFile{disk.Datastore, path.Join(set.ID, strings.ReplaceAll(disk.Name, "/", "+")+".vmdk")}
}

// fileBehind reports whether a VM's disk is a data disk, and which.
func fileBehind(disk types.BaseVirtualDevice) (diskFile, bool) {
	parts := inDisksFolder.FindStringSubmatch(backingOf(disk).FileName)
	if parts == nil {
		return diskFile{}, false
	}
	return diskFile{parts[1], parts[2]}, true
}

func (f diskFile) String() string {
	return fmt.Sprintf("[%s] %s/%s", f.datastore, disksFolder, f.path)
}

// prepareFile makes a disk's folder. It returns the path by which to attach the disk, and whether its file exists.
func (s *site) prepareFile(ctx context.Context, file diskFile) (name string, exists bool, err error) {
	datastore, err := s.finder.Datastore(ctx, file.datastore)
	if err != nil {
		return "", false, err
	}
	top, err := s.topFolder(ctx, datastore)
	if err != nil {
		return "", false, fmt.Errorf("making the folder %s: %w", disksFolder, err)
	}
	within := path.Join(top, file.path)
	err = object.NewFileManager(datastore.Client()).MakeDirectory(ctx, datastore.Path(path.Dir(within)), s.datacenter, true)
	if err != nil && !vimfault.Is(err, &types.FileAlreadyExists{}) {
		return "", false, err
	}
	_, err = datastore.Stat(ctx, within)
	if _, missing := errors.AsType[object.DatastoreNoSuchFileError](err); missing {
		return datastore.Path(within), false, nil
	}
	return datastore.Path(within), true, err
}

// topFolder returns the real name of disksFolder. Where it is a namespace, which takes a call of its own, it makes it too.
func (s *site) topFolder(ctx context.Context, datastore *object.Datastore) (string, error) {
	var about mo.Datastore
	if err := datastore.Properties(ctx, datastore.Reference(), []string{"summary", "capability"}, &about); err != nil {
		return "", err
	}
	if plain := about.Capability.TopLevelDirectoryCreateSupported; plain == nil || *plain {
		return disksFolder, nil
	}
	namespaces := object.NewDatastoreNamespaceManager(datastore.Client())
	_, err := namespaces.CreateDirectory(ctx, datastore, disksFolder, "")
	if err != nil && !vimfault.Is(err, &types.FileAlreadyExists{}) {
		return "", err
	}
	if about.Summary.Type != string(types.HostFileSystemVolumeFileSystemTypeVsan) {
		return disksFolder, nil
	}
	byUUID, err := namespaces.ConvertNamespacePathToUuidPath(ctx, s.datacenter, about.Summary.Url+disksFolder) // the URL ends in a slash
	return path.Base(byUUID), err
}
