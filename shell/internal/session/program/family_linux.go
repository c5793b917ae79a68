package program

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// attributes have the kernel kill the first process if the shell dies, even before the watchdog has been told of it.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// survey returns the members that have left the group, and reports whether any member lives.
// A zombie does not count, since in a container nothing may ever collect it.
func (f family) survey() (strays []int, lives bool) {
	pids, err := f.candidates()
	if err != nil {
		return nil, f.groupExists()
	}
	for _, pid := range pids {
		folder := "/proc/" + strconv.Itoa(pid)
		if group, _ := syscall.Getpgid(pid); group == f.leader {
			lives = lives || isRunning(folder)
		} else if environment, _ := os.ReadFile(folder + "/environ"); bytes.Contains(environment, []byte(f.mark)) {
			strays = append(strays, pid)
		}
	}
	return strays, lives || strays != nil
}

// candidates returns the processes that may belong to the family. To read them all would double the time of a short program,
// so the older ones are left out where the numbers cannot have gone round since it started.
func (f family) candidates() (pids []int, _ error) {
	const (
		quickestRound = 500 * time.Millisecond
		fewProcesses  = 200
	)
	if last := lastPID(); time.Since(f.started) < quickestRound && last >= f.leader && last-f.leader < fewProcesses {
		for pid := f.leader; pid <= last; pid++ {
			pids = append(pids, pid)
		}
		return pids, nil
	}
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// lastPID returns the number of the newest process, or 0 if the kernel does not tell.
func lastPID() int {
	load, _ := os.ReadFile("/proc/loadavg")
	pid, _ := strconv.Atoi(strings.TrimSpace(string(load[bytes.LastIndexByte(load, ' ')+1:])))
	return pid
}

// isRunning reads a process's state, which follows its name in brackets.
func isRunning(folder string) bool {
	stat, err := os.ReadFile(folder + "/stat")
	return err == nil && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}
