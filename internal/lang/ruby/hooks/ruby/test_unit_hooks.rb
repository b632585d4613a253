module Agentfix
  module TestUnitHooks
    def self.case_of(test)
      file, line = test.respond_to?(test.method_name) ? test.class.instance_method(test.method_name).source_location : nil
      file, line = test[:source_location] || [file, line]
      Case.named(file ? File.expand_path(file) : '', [test.class.name.to_s, test.local_name.sub(/\Atest: /, '')], [line.to_i], '#')
    end

    module AutoRunner
      def run
        return super if TestUnitHooks.state || !(records = Agentfix.records)

        TestUnitHooks.state = :starting
        require 'test/unit/ui/testrunnermediator'
        ::Test::Unit::UI::TestRunnerMediator.prepend(Mediator)
        self.stop_on_failure = false if respond_to?(:stop_on_failure=)
        filters << proc { |test| records.chosen?(TestUnitHooks.case_of(test)) }
        records.around('test-unit') { super } || records.mask(1).zero?
      end
    end

    module Mediator
      def run(*)
        return super unless TestUnitHooks.state == :starting

        TestUnitHooks.state = :running
        records = Agentfix.records
        running = nil
        faulty = false
        add_listener(::Test::Unit::TestCase::STARTED_OBJECT) do |test|
          faulty = false
          records.add(running = TestUnitHooks.case_of(test), 'started')
        end
        add_listener(::Test::Unit::TestResult::FAULT) do |fault|
          next if fault.is_a?(::Test::Unit::Notification)

          faulty = true
          failed = fault.is_a?(::Test::Unit::Failure) || fault.is_a?(::Test::Unit::Error)
          outcome = if !failed then 'skipped' elsif running then 'failed' else 'broken' end
          records.add(running || Case.new(fault.test_name, [], '', []), outcome, fault.long_display) if running || failed
        end
        add_listener(::Test::Unit::TestCase::FINISHED_OBJECT) do
          records.add(running, 'passed') unless faulty
          running = nil
        end
        super
      end
    end

    singleton_class.send(:attr_accessor, :state)
    ::Test::Unit::AutoRunner.prepend(AutoRunner)
  end
end
