package ansible

import _ "embed" // the script

// InventoryScript is a dynamic inventory, with which Ansible reads a live fleet.
//
//go:embed rollcall_inventory.py
var InventoryScript string
