package pool

// The troubles that only vSphere's driver reports. They are here, and not in it, because other programs import them.
const (
	Disconnected Trouble = "cut off from vCenter"
	Silent       Trouble = "not answering through VMware Tools"
)
