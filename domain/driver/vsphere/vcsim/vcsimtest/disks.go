package vcsimtest

import (
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
)

// DiskFiles returns the paths of a VM's disks, the system disk's first.
func (v *VCenter) DiskFiles(name string) []string {
	v.t.Helper()
	devices, err := v.VM(name).Object.Device(v.t.Context())
	v.check(err)
	var files []string
	for _, disk := range devices.SelectByType(&types.VirtualDisk{}) {
		files = append(files, disk.GetVirtualDevice().Backing.(types.BaseVirtualDeviceFileBackingInfo).GetVirtualDeviceFileBackingInfo().FileName)
	}
	return files
}

// HasFile reports whether a path such as "[LocalDS_0] a/b.vmdk" exists.
func (v *VCenter) HasFile(file string) bool {
	v.t.Helper()
	var path object.DatastorePath
	path.FromString(file)
	datastore, err := find.NewFinder(v.Client.Client).Datastore(v.t.Context(), "/DC0/datastore/"+path.Datastore)
	v.check(err)
	_, err = datastore.Stat(v.t.Context(), path.Path)
	return err == nil
}
