package sandbox

// DisableOverlays makes an engine behave as it does where overlays do not work.
func DisableOverlays(e Engine) { e.(*engine).overlays = false }

// UsesOverlays reports what the engine's probe found.
func UsesOverlays(e Engine) bool { return e.(*engine).overlays }
