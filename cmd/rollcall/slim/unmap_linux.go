package slim

import "syscall"

func unmap(pages span) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, pages.start, pages.end-pages.start, syscall.MADV_DONTNEED) // if it fails, they stay
}
