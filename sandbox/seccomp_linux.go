package sandbox

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// deniedCalls reach past namespaces, as the host user's keyring does, or open
// much of the kernel for little use. Docker's default profile denies them too.
var deniedCalls = []uint32{
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	unix.SYS_IO_URING_SETUP, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
}

var auditArchitectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// seccompFilter denies deniedCalls, sockets to a virtual machine's host, and the
// 32-bit calls that would get around both. It is nil on other architectures.
func seccompFilter() []byte {
	architecture, known := auditArchitectures[runtime.GOARCH]
	if !known {
		return nil
	}
	// Offsets into struct seccomp_data, and the bit that marks a call of the x32 interface.
	const callAt, architectureAt, firstArgumentAt, x32 = 0, 4, 16, 1 << 30
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	test := func(operator uint16, value uint32, skipIfTrue, skipIfFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | operator | unix.BPF_K, K: value, Jt: skipIfTrue, Jf: skipIfFalse}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	// Programs cope best with a kernel that seems to lack the call.
	deny := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}

	program := []unix.SockFilter{
		load(architectureAt), test(unix.BPF_JEQ, architecture, 1, 0), deny,
		load(callAt), test(unix.BPF_JGE, x32, 0, 1), deny,
	}
	for _, call := range deniedCalls {
		program = append(program, test(unix.BPF_JEQ, call, 0, 1), deny)
	}
	program = append(program,
		test(unix.BPF_JEQ, unix.SYS_SOCKET, 1, 0), allow,
		load(firstArgumentAt), test(unix.BPF_JEQ, unix.AF_VSOCK, 0, 1), deny, allow)
	data, _ := binary.Append(nil, binary.NativeEndian, program) // the type has a fixed size
	return data
}
