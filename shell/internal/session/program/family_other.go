//go:build unix && !linux

package program

import "syscall"

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// survey knows only the group, since there is no /proc in which to look for the mark.
func (f family) survey() (strays []int, lives bool) { return nil, f.groupExists() }
