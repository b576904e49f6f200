#include <linux/ipmi.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "base/error.hpp"
#include "simulated_kernel.hpp"
#include "simulated_node.hpp"

namespace jobwatt::measure {
namespace {

/// The device is a FIFO, which holds a byte for each waiting response so that poll works.
class Ipmi : public SimulatedNode {
 protected:
  using Bytes = std::vector<unsigned char>;

  Ipmi() {
    fs::create_directories(context.devfs / "ipmi");
    mkfifo((context.devfs / "ipmi/0").c_str(), 0600);
    kernel.ioctl_driver = [this](int fd, unsigned long request, void* argument) {
      if (request == IPMICTL_SEND_COMMAND) return accept(fd, *static_cast<ipmi_req*>(argument));
      if (request != IPMICTL_RECEIVE_MSG_TRUNC) return ENOTTY;
      return deliver(fd, *static_cast<ipmi_recv*>(argument));
    };
  }

  int accept(int fd, const ipmi_req& request) {
    const auto& address = *reinterpret_cast<ipmi_system_interface_addr*>(request.addr);
    EXPECT_EQ(request.addr_len, sizeof address);
    EXPECT_THAT((std::vector<int>{address.addr_type, address.channel, address.lun,
                                  request.msg.netfn, request.msg.cmd}),
                ElementsAre(0x0C, 0x0F, 0, 0x2C, 0x02));
    EXPECT_EQ(Bytes(request.msg.data, request.msg.data + request.msg.data_len),
              (Bytes{0xDC, 1, 0, 0}));
    waiting.emplace_back(request.msgid, busy_answers-- > 0 ? Bytes{busy_code} : response);
    if (!is_slow) write_all(fd, std::string(waiting.size(), '.'));
    return 0;
  }

  int deliver(int fd, ipmi_recv& received) {
    char byte = 0;
    if (::read(fd, &byte, 1) != 1) return EAGAIN;
    const auto [id, bytes] = waiting.front();
    waiting.pop_front();
    if (received.addr_len < sizeof(ipmi_system_interface_addr)) return EINVAL;
    if (received.msg.data_len < bytes.size()) return EMSGSIZE;
    received.recv_type = IPMI_RESPONSE_RECV_TYPE;
    received.msgid = id;
    received.msg.data_len = static_cast<unsigned short>(bytes.size());
    std::ranges::copy(bytes, received.msg.data);
    return 0;
  }

  // 412 W now; the minimum, maximum and average differ from it.
  Bytes response{0, 0xDC, 0x9C, 1, 90, 0, 0, 3, 0, 1, 1, 2, 3, 4, 0xE8, 3, 0, 0, 0x40};
  int busy_answers = 0;
  unsigned char busy_code = 0xC0;
  bool is_slow = false;
  std::deque<std::pair<long, Bytes>> waiting;
  SimulatedKernel kernel;
};

TEST_F(Ipmi, ReadsTheCurrentPower) {
  ASSERT_TRUE(discover("ipmi"));
  EXPECT_THAT(devices(), ElementsAre("node node"));
  EXPECT_EQ(read(), (Readings{{"node/power", 412}}));
}

TEST_F(Ipmi, GivesUpOnASlowBmcAndSkipsItsLateAnswer) {
  ASSERT_TRUE(discover("ipmi"));
  is_slow = true;
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_THAT(failure(), HasSubstr("did not answer"));
  is_slow = false;
  ++response[2];
  EXPECT_EQ(read(), (Readings{{"node/power", 413}}));
}

TEST_F(Ipmi, SaysWhyABmcIsOfNoUse) {
  response.back() = 0;
  EXPECT_FALSE(discover("ipmi"));
  EXPECT_THAT(found.problem, HasSubstr("not measuring"));
  response.pop_back();
  EXPECT_FALSE(discover("ipmi"));
  EXPECT_THAT(found.problem, HasSubstr("malformed"));
  response = {0xC1};
  EXPECT_FALSE(discover("ipmi"));
  EXPECT_THAT(found.problem, HasSubstr("does not support DCMI"));
  EXPECT_FALSE(discover_barred_from("dev/ipmi/0", "ipmi"));
  EXPECT_TRUE(found.denied);
  EXPECT_THAT(found.remedy, HasSubstr("full control of the BMC"));
}

TEST_F(Ipmi, ABusyBmcIsAskedAgain) {
  for (const unsigned char code : Bytes{0xC0, 0xC3, 0xD2}) {
    busy_code = code;
    busy_answers = 1;
    ASSERT_TRUE(discover("ipmi"));
    busy_answers = 1;
    EXPECT_EQ(read(), (Readings{{"node/power", 412}}));
    EXPECT_EQ(failure() + found.problem, "");
  }
}

TEST_F(Ipmi, ABmcThatIsBusyThroughoutDiscoveryIsKept) {
  busy_answers = 1000;
  ASSERT_TRUE(discover("ipmi"));
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_THAT(failure(), HasSubstr("is busy"));
  busy_answers = 0;
  EXPECT_EQ(read(), (Readings{{"node/power", 412}}));
}

TEST_F(Ipmi, ABmcThatIsSilentAtDiscoveryIsKept) {
  is_slow = true;
  ASSERT_TRUE(discover("ipmi"));
  is_slow = false;
  EXPECT_EQ(read(), (Readings{{"node/power", 412}}));
}

TEST_F(Ipmi, ABmcThatNeverAnswersIsGivenUp) {
  is_slow = true;
  ASSERT_TRUE(discover("ipmi"));
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_THROW(read(), Error);
}

}  // namespace
}  // namespace jobwatt::measure
