package program

import (
	"io"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// family is a program and all that it has started. They share a job, which Windows ends when the shell does.
type family struct {
	leader uint32
	job    windows.Handle
}

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

func familyOf(leader int, _ string) (family, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return family{}, err
	}
	f := family{uint32(leader), job}
	if err := f.enrol(); err != nil {
		f.release()
		return family{}, err
	}
	return f, nil
}

func (f family) enrol() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(f.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, f.leader)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	err = windows.AssignProcessToJobObject(f.job, process)
	const stillActive = 259
	var status uint32
	if err != nil && hasExitCode(f.leader, &status) && status != stillActive {
		return nil // A process that has ended already joins no job.
	}
	return err
}

func hasExitCode(pid uint32, status *uint32) bool {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return false
	}
	defer func() { _ = windows.CloseHandle(process) }()
	return windows.GetExitCodeProcess(process, status) == nil
}

// terminate sends Ctrl-Break, which is the nearest to SIGTERM. Without a console there is only force.
func (f family) terminate() {
	if f.lives() && windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, f.leader) != nil {
		f.kill()
	}
}

// terminateStrays has nothing to do, since no process leaves a job.
func (f family) terminateStrays() bool { return f.lives() }

func (f family) kill() { _ = windows.TerminateJobObject(f.job, 1) }

func (f family) lives() bool {
	// This is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
	var accounts struct {
		times                                 [4]int64
		pageFaults, total, active, terminated uint32
	}
	err := windows.QueryInformationJobObject(f.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
	return err == nil && accounts.active > 0
}

func (f family) release() { _ = windows.CloseHandle(f.job) }

// Keeper starts the programs of one run of the shell. Their jobs see to it that none outlives the shell.
type Keeper struct{}

func (*Keeper) add(family)    {}
func (*Keeper) remove(family) {}

// Close has nothing to do.
func (*Keeper) Close() {}

// RunWatchdog reports false, since Windows needs no watchdog.
func RunWatchdog([]string, io.Reader) bool { return false }
