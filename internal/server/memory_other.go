//go:build !linux

package server

func releaseProgramPages() {}
