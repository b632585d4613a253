module Agentfix
  module MinitestHooks
    class << self
      # files has the file that defines each class of tests, and suites the classes of the run that reports.
      attr_accessor :files, :suites

      # A result has only the names, as it may come from another process.
      def case_for(result)
        suite = result.respond_to?(:klass) ? result.klass.to_s : result.class.name
        file, line = result.respond_to?(:source_location) ? result.source_location : nil
        found = @started[[suite, result.name.to_s]].to_a
        found.delete_at(found.index { |test| test.place.first == line } || 0) || Case.named(file.to_s, [suite.to_s, result.name.to_s], [], '#')
      end

      def start(suite, method)
        describe(suite, method).tap { |test| (@started[[suite.name.to_s, method.to_s]] ||= []) << test }
      end

      def describe(suite, method)
        file, line = suite.method_defined?(method) ? suite.instance_method(method).source_location : nil
        file = file && File.expand_path(file, @dir)
        # A test that a helper defines belongs to the file of its class.
        file = files[suite] || file unless file =~ TEST_FILE && suite.instance_method(method).owner == suite
        # The number in a spec's name changes when another is put before it.
        number, title = method.to_s.match(/\Atest_(\d{4})_(.*)/m)&.captures
        Case.named(file.to_s, [suite.name.to_s, title || method.to_s], [line.to_i, number.to_i], '#')
      end
    end
    @files = {}.compare_by_identity
    @suites = {}.compare_by_identity
    @started = {}
    @dir = Dir.pwd

    module Run
      def run(*)
        return super unless MinitestHooks.suites.empty? && (records = Agentfix.records)

        ::Minitest::Runnable.runnables.each { |suite| MinitestHooks.suites[suite] = true }
        @agentfix_listens = true
        records.around('minitest') { super } || records.mask(1).zero?
      end

      # Plugins replace the reporters within this one.
      def init_plugins(options)
        options[:fail_fast] = false if @agentfix_listens
        super
        reporter.extend(Reporter) if @agentfix_listens
        @agentfix_listens = false
      end
    end

    module Reporter
      def prerecord(suite, method)
        Agentfix.records.add(MinitestHooks.start(suite, method), 'started') if suite.is_a?(Class)
        super
      end

      def record(result)
        outcome = if result.skipped? then 'skipped' elsif result.passed? then 'passed' else 'failed' end
        messages = result.failures.map { |failure| "#{failure.message}\n#{failure.location}" }
        Agentfix.records.add(MinitestHooks.case_for(result), outcome, messages.join("\n"))
        super
      end
    end

    module Suite
      def inherited(suite)
        paths = caller_locations.map(&:absolute_path).compact
        MinitestHooks.files[suite] = paths.find { |path| path =~ TEST_FILE && !path.include?('/gems/') }
        super
      end

      def runnable_methods
        return super unless MinitestHooks.suites[self]

        super.select { |method| Agentfix.records.chosen?(MinitestHooks.describe(self, method)) }
      end
    end

    module Test
      def capture_exceptions(&block)
        MinitestHooks.suites[self.class] ? super() { Agentfix.without_exit(&block) } : super
      end
    end

    ::Minitest.singleton_class.prepend(Run)
    ::Minitest::Test.singleton_class.prepend(Suite)
    ::Minitest::Test.prepend(Test)
  end
end
