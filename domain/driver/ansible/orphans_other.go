//go:build !linux

package ansible

// Only Linux lets a process adopt orphans. Elsewhere, workers outside the
// process group are stopped by Ansible itself, within graceTime.

func adoptOrphans() {}

func killOrphans() {}
