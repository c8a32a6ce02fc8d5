;; The clock stands at zero while the snapshot is made, so that every build gives the same bytes.
(module
  (func (export "__rquickjs_host_now_us") (result f64)
    f64.const 0))
